"""The admin and the REST API on designs with blocks."""

import re
import shutil

import pytest
from rest_framework.authtoken.models import Token

from studyapp.models import Version
from tests.studies import CONDITIONS, Person
from tests.studyapp.admin.forms import ADMIN

THREE = {
    "alone": CONDITIONS["none"],
    "one": f'{CONDITIONS["top1"]}\ntitle = "One <label>"\nmodel = "weak"\nfactors = {{ items = "few" }}',
    "sets": CONDITIONS["raps"],
}
DESIGN = """
[models.weak]
probabilities = "weak.csv"
[recruitment]
per_condition = 6
[[survey]]
name = "job"
question = "What do you do?"
kind = "text"
when = "before"
[[blocks]]
name = "baseline"
condition = "alone"
count = 1
questions = [{ name = "items", question = "Why?", kind = "text" }]
[[blocks]]
within = ["one", "sets"]
"""


@pytest.fixture
def version(launch, data):
    shutil.copy(data / "probabilities.csv", data / "weak.csv")
    return launch(conditions=THREE, trials="count = 2\npractice = 0", more=DESIGN)


def words(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.text).split())


def test_people_are_counted_by_group_and_each_group_has_its_preview(admin_client, version):
    person = Person()
    page = admin_client.get(f"{ADMIN}/study/{version.study_id}/change/")
    assert "0 of 6 have finished" in page.text
    for group, people, preview in page.context["groups"]:
        assert people["active"] == (group.name == person.row.group.name)
        ticket = preview.split("preview=")[1].replace("%3A", ":")
        assert Person(arrival={"preview": ticket}).row.group.name == group.name
    assert "one, sets alone one sets" in words(page)
    assert "sets, one alone sets one" in words(page)


def test_a_condition_is_previewed_in_a_group_that_has_it(admin_client, launch):
    version = launch(conditions=["none", "top1", "raps"], more='[[blocks]]\nbetween = [["none", "top1"], ["raps"]]')
    page = admin_client.get(f"{ADMIN}/condition/{version.conditions.get(name='raps').pk}/change/")
    ticket = page.context["preview"].split("preview=")[1].replace("%3A", ":")
    assert {trial.condition for trial in Person(arrival={"preview": ticket}).row.trials.all()} == {"raps"}


def test_the_replay_follows_the_steps(admin_client, version):
    person = Person()
    truth = person.row.trials.get(number=1).item.label
    assert person.post("responses", {"step": 0, "responses": {"job": "<i>Nurse"}}).status_code == 200
    assert person.answer(1, label=truth, responses={"items": "<i>Its legs"}).status_code == 200
    first, second = person.row.group.name.split(", ")
    shown = words(admin_client.get(f"{ADMIN}/participant/{person.row.pk}/change/"))
    in_order = [
        "What do you do? &lt;i&gt;Nurse",
        "Block baseline: alone",
        f"{truth} items: &lt;i&gt;Its legs 1 5",
        f"Block main: {first}",
        f"not answered Name About Question Answer trust {first}",
        f"Block main: {second}",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), shown), shown
    assert f"{first}, {second} baseline alone" in words(admin_client.get(f"{ADMIN}/answer/"))


def test_calibration_names_titles_and_models(admin_client, version):
    shown = words(admin_client.get(f"{ADMIN}/study/{version.study_id}/calibration/"))
    assert "one One &lt;label&gt; weak" in shown
    assert "Model: weak imported from weak.csv" in shown
    condition = admin_client.get(f"{ADMIN}/condition/{version.conditions.get(name='one').pk}/change/")
    assert "Model weak Factor: items few" in words(condition)


def test_calibration_shows_a_build_that_does_not_list_its_models(admin_client, build):
    version = build()
    Version.objects.update(build={key: value for key, value in version.build.items() if key != "models"})
    shown = words(admin_client.get(f"{ADMIN}/study/{version.study_id}/calibration/"))
    assert f"Top-1 accuracy {version.build['diagnostics']['top1_accuracy']:.1%}" in shown


def test_the_gallery_reaches_every_condition_a_few_at_a_time(admin_client, build):
    conditions = {f"c{number}": f'advice = "lac"\nalpha = {number / 100}' for number in range(5, 25)}
    block = f"[[blocks]]\nwithin = {list(conditions)}\ninterleave = true"
    version = build(conditions=conditions, trials="count = 1", more=block)
    url = f"{ADMIN}/study/{version.study_id}/calibration/"
    pages = [admin_client.get(url, {"conditions": number}).context["gallery_conditions"] for number in (1, 2, 3)]
    assert max(map(len, pages)) <= 8
    assert sorted(name for page in pages for name in page) == sorted(conditions)


def test_the_api_describes_groups_blocks_and_titles(client, version):
    person = Person()
    headers = {"Authorization": f"Token {Token.objects.create(user=version.study.owner).key}"}
    found = client.get("/api/v1/studies/zoo/versions/1/", headers=headers).json()
    assert [(each["title"], each["model"]) for each in found["conditions"][1:]] == [
        ("One <label>", "weak"),
        ("sets", "default"),
    ]
    assert [(block["name"], block["count"]) for block in found["blocks"]] == [("baseline", 1), ("main", 2)]
    assert found["groups"][1] == {
        "name": "sets, one",
        "arm": 0,
        "trials": [
            {"block": "baseline", "conditions": ["alone"]},
            {"block": "main", "conditions": ["sets"]},
            {"block": "main", "conditions": ["one"]},
        ],
    }
    assert (found["target"], found["people"][person.row.group.name]["active"]) == (6, 1)


def test_launch_asks_about_a_stated_accuracy_that_is_not_the_measured_one(admin_client, build):
    boast = f'{CONDITIONS["top1"]}\nwording = {{ instructions_hit_rate = "It is right 99% of the time." }}'
    version = build(conditions={"boast": boast, "sets": CONDITIONS["raps"]})
    assert "This study uses deception" in admin_client.get(f"{ADMIN}/study/{version.study_id}/launch/").text
