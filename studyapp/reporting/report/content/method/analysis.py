"""Who is analysed, and how."""

from ml_core.stats.plan import AnalysisPlan, Exclusions
from studyapp.reporting.report.content.method.tense import Tense
from studyapp.reporting.report.content.wording import counted, joined, sentences


def exclusions(rules: Exclusions, tense: Tense) -> str:
    grounds = [f"were flagged {joined(rules.flags, 'or')}"] if rules.flags else []
    if rules.max_failed_checks == 0:
        grounds.append("failed an attention check")
    elif rules.max_failed_checks:
        grounds.append(f"failed more than {counted(rules.max_failed_checks, 'attention check')}")
    if rules.min_seconds is not None:
        grounds.append(f"finished in under {rules.min_seconds:g} seconds")
    if not grounds:
        return "The plan has no rule for excluding anyone who finished."
    return f"Under the plan, participants {tense.were} excluded who {joined(grounds, 'or')}."


def statistics(plan: AnalysisPlan, tests: int, tense: Tense, *, deferral: bool) -> str:
    was, were = tense
    conventions = {
        "standard": f"Conditions {were} compared by Welch's two-sided t test, with 95% t intervals and Cohen's d from "
        "the pooled standard deviation.",
        "slides": f"Following Babbar's tables, conditions {were} compared by Student's two-sided t test; standard "
        "deviations have divisor N, and ± is 1.96 standard errors.",
    }
    return sentences(
        f"The unit of analysis {was} the person: trials, without practice, {were} reduced to one value for each.",
        conventions[plan.conventions],
        tests
        and f"Holm's correction {was} applied to {counted(tests, 'primary comparison')}, at a significance level of "
        f"{plan.significance:g}; all other comparisons are exploratory and uncorrected.",
        deferral and f"Utility, bias and adoption {were} compared on the items that neither condition defers.",
    )
