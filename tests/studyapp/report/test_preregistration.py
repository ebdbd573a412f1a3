from markdown_it import MarkdownIt

from studyapp.reporting.report import write_preregistration
from tests.ml_core.stats.example import example_about


def preregistration(tmp_path, about):
    write_preregistration(about, tmp_path / "plan.md")
    return (tmp_path / "plan.md").read_text(encoding="utf-8")


def test_the_default_family_is_spelt_out(tmp_path):
    text = preregistration(tmp_path, example_about())
    assert "| Utility | top1 | raps | all |" in text
    assert "| Utility | raps | d-raps | non-deferred |" in text
    assert "| Trust | none" not in text
    assert "Holm's correction will be applied to 12 primary comparisons" in text
    assert "5f" * 32 in text


def test_a_declared_plan_gives_its_comparisons_rules_and_power(tmp_path):
    plan = {"primary": [{"a": "d-raps", "b": "raps", "trials": "difficult"}], "exclude": {"max_failed_checks": 1}}
    about = example_about(analysis=plan, launched_at=None)
    about["design"]["recruitment"]["per_condition"] = 22
    text = preregistration(tmp_path, about)
    assert "| Accuracy | d-raps | raps | difficult |" in text
    assert "will be excluded who failed more than 1 attention check" in text
    assert "80% power for an effect of d = 0.87" in text
    assert "has not been launched" in text


def test_names_stay_text(tmp_path):
    about = example_about()
    about["design"]["conditions"][1]["name"] = "<b>*x*</b> [a](b)"
    page = MarkdownIt("commonmark").enable("table").render(preregistration(tmp_path, about))
    assert "<td>&lt;b&gt;*x*&lt;/b&gt; [a](b)</td>" in page


def test_a_rule_on_time_is_flagged_only_where_the_arms_differ_in_timing(tmp_path):
    about = example_about(analysis={"exclude": {"min_seconds": 60}})
    assert "may therefore exclude more people from one group" in preregistration(tmp_path, about)
    about["design"]["blocks"] = [{"within": ["none", "top1", "raps", "d-raps"]}]
    text = preregistration(tmp_path, about)
    assert "may therefore exclude" not in text
    assert "| Accuracy | none | top1 | all | paired |" in text
    assert "within 30 people at the first step" in text
