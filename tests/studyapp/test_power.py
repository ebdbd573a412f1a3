import pytest

from ml_core.errors import InputError
from studyapp.jobs.running import job_run
from studyapp.models import Job

FOUR = {"top1": 'advice = "top1"', "raps": 'advice = "raps"', "lac": 'advice = "lac"', "aps": 'advice = "aps"'}


def test_an_effect_size_needs_no_study(setwise):
    assert "22 a condition, costing 110.00 for two" in setwise("power", "--effect-size", 0.87, "--pay", "2.50")
    assert "34, each in both conditions, costing 68" in setwise("power", "--effect-size", 0.5, "--paired", "--pay", 2)
    with pytest.raises(InputError, match="larger effect size"):
        setwise("power", "--effect-size", 0)


def test_a_study_brings_its_holm_family(build, setwise):
    build(conditions=FOUR)
    assert "tests: 18\nPeople needed: 42 a condition, 168 in all" in setwise("power", "zoo", "--effect-size", 0.87)
    build(conditions=FOUR, more='[[analysis.primary]]\na = "top1"\nb = "raps"')
    assert "22 a condition, 88 in all" in setwise("power", "zoo", "--effect-size", 0.87)


def test_simulation_finds_an_effect_only_where_people_rely_on_the_advice(build, setwise):
    build(conditions=["none", "top1"], trials="count = 20")
    powers = []
    for reliance in (0, 1):
        setwise("power", "zoo", "--skill", 0.3, "--reliance", reliance, "--studies", 400, "--up-to", 24)
        (comparison,) = Job.objects.latest("pk").result["comparisons"]
        powers.append(comparison["power"][-1])
    assert powers == [pytest.approx(0.05, abs=0.035), 1]


def test_simulation_asks_for_ratings_when_the_study_does(build, setwise):
    plan = '[[analysis.primary]]\nmetric = "utility"\na = "d-raps"\nb = "raps"'
    build(conditions=["d-raps", "raps"], trials='ratings = "end"', more=plan)
    assert "utility: d-raps against raps" in setwise("power", "zoo", "--studies", 5)


def test_the_admin_page_works_both_out(build, admin_client):
    page = f"/admin/studyapp/study/{build(conditions=FOUR).study_id}/power/"
    assert "42 a condition, 168 in all" in admin_client.get(page, {"effect_size": 0.87}).text
    assert "Enter a number" in admin_client.get(page, {"effect_size": "large"}).text
    admin_client.post(page, {"skill": 0.5, "reliance": 0.5, "up_to": 6})
    job_run(Job.objects.get(kind="power").pk)
    assert admin_client.get(page).text.count("<figure>") == 1 + 18
