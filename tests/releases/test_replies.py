"""With one seed, people get the conditions, the items and the replies that they got from release 0.1.0.

`replies-0.1.0.json` is what `conversations` returned there. A later release may add keys to a reply.
"""

import json
from pathlib import Path

from tests.studies import Person, write_data

RECORDED = Path(__file__).with_name("replies-0.1.0.json")
PEOPLE = 7

CONDITIONS = {
    "alone": 'advice = "none"',
    "late": 'advice = "top1"\ntiming = "after-answer"',
    "asked": 'advice = "top-k"\ntiming = "on-request"\norder = "rank"',
    "sets": 'advice = "d-raps"\nshow_confidence = true\norder = "random"\nanswer_from = "set"',
}
QUESTIONS = """
[recruitment]
pay = 1
bonus_per_correct = 0.05
[[comprehension]]
question = "Who decides?"
choices = ["I do", "The AI"]
answer = "I do"
[[survey]]
name = "age"
question = "How old are you?"
choices = ["Young", "Old"]
"""
STUDIES = {
    "own-lists": {"trials": "count = 4\npractice = 1\nattention_checks = 1\nseconds = 2.5", "more": QUESTIONS},
    "one-list": {"trials": 'count = 3\npractice = 1\nitems = "common"\nratings = "end"\nfeedback = true'},
}


def conversation(study, *, with_wording):
    person = Person(study)
    state = {key: value for key, value in person.state.items() if key != "token"}
    if not with_wording:
        del state["protocol"]["wording"]
    replies = [state, person.finish().json()]
    if not state["cleared"]:
        replies.append(person.post("comprehension", {"attempt": 1, "choices": [0]}).json())
    for trial in person.trials:
        number, advice = trial["number"], trial["advice"]
        if not trial["advised"]:
            replies.append(person.answer(number, stage="initial").json())
            replies.append(person.post("advice", {"number": number}).json())
            advice = replies[-1]["advice"]
        replies.append(person.answer(number, label=(advice or ["cat"])[0]).json())
    ending = person.finish(age="Old", confidence=3, utility=4).json()
    return [*replies, ending | {"code": len(ending["code"])}]


def conversations(launch, folder):
    found = {}
    for name, parts in STUDIES.items():
        launch(name=name, folder=write_data(folder / name, text=True), conditions=CONDITIONS, **parts)
        found[name] = [conversation(name, with_wording=not found and at == 0) for at in range(PEOPLE)]
    return found


def without_additions(now, then):
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def test_a_seeded_study_gives_the_replies_that_it_gave(launch, tmp_path):
    then = json.loads(RECORDED.read_text(encoding="utf-8"))
    assert without_additions(conversations(launch, tmp_path), then) == then
