"""The items' own columns: units, balance, and exports that can be analysed by them."""

import numpy as np
import pandas as pd
import pytest

from ml_core.errors import InputError
from tests.studies import Person, study_text, write_data


@pytest.fixture
def build_with(setwise, data):
    """Each of 100 lesions has three items, and one site in ten is the south."""
    from studyapp.models import Study

    items = pd.read_csv(data / "items.csv")
    items = items.assign(lesion=items.index % 100, site=np.where(items.index % 10, "north", "=south"))
    items.to_csv(data / "items.csv", index=False)

    def run(unit="", **parts):
        text = study_text(**parts).replace("[data]\n", f'[data]\nunit = "{unit}"\n' if unit else "[data]\n")
        (data / "study.toml").write_text(text)
        printed = setwise("build", data / "study.toml")
        return Study.objects.get().newest, printed

    return run


def pilot(setwise, out):
    setwise("simulate", "zoo", "--participants", 20)
    setwise("export", "zoo", "--simulated", "--out", out)
    return pd.read_csv(out / "trials.csv")


@pytest.mark.parametrize("items", ["random", "common"])
def test_a_unit_stays_in_one_split_and_nobody_sees_two_of_it(build_with, setwise, tmp_path, items):
    version, printed = build_with("lesion", trials=f'count = 30\npractice = 5\nitems = "{items}"')
    assert set(pd.Series([item.columns["lesion"] for item in version.items.all()]).value_counts()) == {3}
    assert "one item from each of 40 of them" in version.build["diagnostics"]["conditions"]["raps"]["guarantee"]
    assert "another with the same lesion" in printed
    assert set(pilot(setwise, tmp_path).groupby("participant").item_lesion.nunique()) == {35}


def test_the_method_counts_the_items_that_calibrated(build_with, setwise, tmp_path):
    build_with("lesion")
    setwise("preregister", "zoo", "--out", tmp_path / "plan")
    assert "calibrated on another 40 (one for each lesion)" in next((tmp_path / "plan").glob("*.md")).read_text()


def test_the_text_itself_may_be_the_unit(build_with, setwise, data):
    items = pd.read_csv(data / "items.csv")
    texts = items.drop(columns="image", errors="ignore").assign(text=items.id + " walks")
    texts.to_csv(data / "items.csv", index=False)
    build_with("text")
    setwise("launch", "zoo", "--yes")
    assert Person().response.status_code < 300


def test_a_list_has_equal_shares_and_the_report_splits_by_them(build_with, setwise, tmp_path):
    build_with(trials='count = 6\npractice = 0\nbalance = ["site"]')
    assert set(pilot(setwise, tmp_path).groupby(["participant", "item_site"]).size()) == {3}
    setwise("report", "zoo", "--simulated", "--by", "item_site", "--out", tmp_path)
    assert "item_site = =south" in set(pd.read_csv(tmp_path / "comparisons.csv").trials)
    assert "item_site" in set(pd.read_csv(tmp_path / "codebook.csv").column)
    setwise("launch", "zoo", "--yes")
    assert b"south" not in Person().response.content


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"unit": "lesions"}, 'Did you mean "lesion"'),
        ({"unit": "lesion", "trials": "count = 39"}, "40 different lesion, but each participant needs 41"),
        ({"unit": "lesion", "trials": 'items = ["item1", "item101"]'}, "have the same lesion"),
        ({"unit": "lesion", "trials": 'items = ["item1"]\nexample_items = ["item101"]'}, "as an example picture"),
        ({"trials": 'balance = ["sight"]'}, 'Did you mean "site"'),
        ({"trials": 'count = 60\nbalance = ["site"]'}, "an equal share is 30 items"),
    ],
)
def test_lists_that_cannot_be_drawn_are_refused(build_with, parts, message):
    with pytest.raises(InputError, match=message):
        build_with(**parts)


def test_a_study_that_calibrates_nothing_reserves_nothing(build, tmp_path):
    folder = write_data(tmp_path / "few", count=50)
    assert build(folder=folder, conditions=["none", "top1"], trials="count = 48").items.count() == 50
    deferring = {"top1": 'advice = "top1"\ndeferral_rate = 0.2'}
    assert build(folder=folder, conditions=deferring).items.count() == 40


def test_an_export_is_read_whatever_its_ids_and_comments_look_like(launch, setwise, data, tmp_path):
    for name in ("items.csv", "probabilities.csv"):
        table = pd.read_csv(data / name)
        table.assign(id=[f"1.{row:03}00E+17" for row in table.index]).to_csv(data / name, index=False)
    launch(more='[[survey]]\nname = "comment"\nquestion = "Any comment?"\nkind = "text"')
    Person().complete(comment="Hello")
    setwise("export", "zoo", "--out", tmp_path)
    row = (tmp_path / "participants.csv").read_text().splitlines()[1]
    Person().complete(comment="\n".join(["Look:", row, row, row]))
    setwise("report", "zoo", "--out", tmp_path)
    assert len(pd.read_csv(tmp_path / "people.csv")) == 2
