"""What every participant goes through, whatever their condition."""

from studyapp.design.definition import Design
from studyapp.design.questions import SurveyQuestion
from studyapp.reporting.report.about import About
from studyapp.reporting.report.content.method.tense import Tense
from studyapp.reporting.report.content.wording import counted, joined, sentences

_PLATFORMS = {"link": "through a link", "mturk": "on Mechanical Turk", "prolific": "on Prolific"}


def recruitment(design: Design, tense: Tense) -> str:
    options, count, (was, were) = design.recruitment, len(design.conditions), tense
    assigned = f"assigned at random, in balance, to one of {count} conditions" if count > 1 else "given one condition"
    screening = counted(len(design.comprehension), "comprehension question")
    return sentences(
        f"Participants {were} recruited {_PLATFORMS[options.via]} and {assigned}, with a target of "
        f"{options.per_condition:,} finishers a condition.",
        options.countries and f"The study {was} offered only in {joined(options.countries)}.",
        options.min_approval_percent
        and f"It {was} offered only to people with at least {options.min_approval_percent}% of their work approved.",
        options.exclude_studies and f"Anyone who had joined {joined(options.exclude_studies, 'or')} {was} kept out.",
        "The design sets no pay." if options.pay is None else f"Each finisher {was} paid {options.money(options.pay)}.",
        options.bonus_per_correct
        and f"A bonus of {options.money(options.bonus_per_correct)} {was} added for each right answer.",
        design.comprehension
        and f"After allocation and the instructions, anyone who failed to pass {screening} in two tries {was} "
        "screened out.",
    )


def task(about: About, tense: Tense) -> str:
    trials, classes, was = about.design.trials, len(about.build.classes), tense.was
    return sentences(
        f"Each participant {was} asked to label {counted(trials.count, about.build.stimulus_kind)}"
        + (f" as one of {classes:,} classes" if classes else "")
        + (f", after {counted(trials.practice, 'practice trial')}." if trials.practice else "."),
        _item_lists(trials.items, tense),
        trials.examples and f"An example picture {was} shown beside each label.",
        trials.example_items
        and f"The researcher chose the example pictures of up to {counted(len(trials.example_items), 'label')}.",
        trials.seconds and f"An item {was} hidden after {trials.seconds:g} seconds.",
        trials.practice and trials.practice_feedback and f"The right label {was} shown after each practice trial.",
        trials.feedback and f"The right label {was} shown after each answer that counts.",
        trials.attention_checks and f"Each {was} also given {counted(trials.attention_checks, 'attention check')}.",
    )


def questions(design: Design, tense: Tense) -> str:
    was, advised = tense.was, len(design.unaided) < len(design.conditions)
    often = "on each trial" if design.trials.ratings == "trial" else "once at the end"
    asked = [f'"{each.question}" ({_answers(each)})' for each in design.survey]
    return sentences(
        f"Confidence {was} rated {often}, from 1 to 10.",
        advised and f"The utility of advice {was} rated {often}, and trust in it at the end, on the same scale.",
        advised and design.unaided and f"Neither {was} asked of people without advice.",
        asked and f"In a closing survey, everyone {was} asked {joined(asked)}.",
    )


def _answers(question: SurveyQuestion) -> str:
    forms = {"scale": f"from 1 to {question.points}", "choice": " / ".join(question.choices), "text": "free text"}
    return forms[question.kind]


def simulation(design: Design) -> str:
    behaviour = design.simulation
    alone = (
        f"took their unaided answers from {behaviour.answers}"
        if behaviour.answers
        else f"had skill {behaviour.skill:g}"
    )
    return (
        f"Simulated participants were spread over {counted(len(design.conditions), 'condition')}. They {alone} and "
        f"relied on advice with probability {behaviour.reliance:g}; their ratings and times are invented. "
        "The next paragraph is the plan for people."
    )


def _item_lists(items: str | list[str], tense: Tense) -> str:
    given = f"Everyone {tense.was} given"
    if items == "random":
        return f"{given} their own random list, stratified by difficulty and not matched across conditions."
    if items == "common":
        return f"{given} one common list, stratified by difficulty, so the t tests speak of these items only."
    if items == "published-d-raps":
        return (
            f"{given} one list, selected as in the published D-RAPS study: kept items where both sets hold the truth "
            "and D-RAPS's is smaller, and deferred items that RAPS misses. This favours D-RAPS, so the results are no "
            "estimate for typical items."
        )
    return f"{given} one hand-picked list, so the results are no estimate for typical items."
