"""What people are asked, and when."""

from collections.abc import Sequence

from studyapp.design.blocks import Block
from studyapp.design.definition import Design
from studyapp.design.questions import BEFORE, END, Question, SurveyQuestion
from studyapp.reporting.report.content.method.tense import Tense
from studyapp.reporting.report.content.wording import joined, sentences


def ratings(design: Design, block: Block, tense: Tense) -> str:
    """The questions that come with a block's trials."""
    was, is_rated = tense.was, block.trials.ratings != "none"
    unaided = set(design.unaided).intersection(block.conditions)
    is_advised = len(unaided) < len(block.conditions)
    often = "on each trial" if block.trials.ratings == "trial" else f"once {_after(block)}"
    return sentences(
        f"Confidence {was} rated {often}, from 1 to 10." if is_rated else f"Confidence {was} not rated.",
        is_advised and is_rated and f"The utility of advice {was} rated {often}, on the same scale.",
        is_advised and not block.interleave and f"Trust in the advice {was} rated {_after(block)}, from 1 to 10.",
        is_advised and is_rated and unaided and f"Only confidence {was} rated where there {was} no advice.",
        block.trials.questions and f"On each trial, people {tense.were} also asked {_listed(block.trials.questions)}.",
    )


def survey(design: Design, tense: Tense) -> str:
    times = {
        BEFORE: "Before the task",
        **{block.name: f'In the block "{block.name}", {_after(block)}' for block in design.all_blocks},
        END: "In a closing survey",
    }
    parts = []
    for when, words in times.items():
        if asked := [question for question in design.survey if question.when == when]:
            parts.append(f"{words}, everyone {tense.was} asked {_listed(asked)}.")
    for scale in dict.fromkeys(question.scale for question in design.survey if question.scale):
        parts.append(_scale(scale, [question for question in design.survey if question.scale == scale]))
    return sentences(*parts)


def _after(block: Block) -> str:
    in_turn = block.most_conditions > 1 and not block.interleave
    return "after each condition's trials" if in_turn else "after the trials"


def _scale(name: str, questions: list[SurveyQuestion]) -> str:
    names = [f"{question.name} (reversed)" if question.reverse else question.name for question in questions]
    return f"The scale {name} is the mean of {joined(names)}."


def _listed(questions: Sequence[Question]) -> str:
    return joined([f'"{question.question}" ({_answers(question)})' for question in questions])


def _answers(question: Question) -> str:
    match question.kind:
        case "scale":
            return f"from 1 to {question.points}"
        case "choice":
            return " / ".join(question.choices)
        case "number":
            return "a number"
        case "text":
            return "free text"
