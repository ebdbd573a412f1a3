"""Every way in which the conditions differ: their advice, how it is shown, and what people are told."""

from markdown_it import MarkdownIt

from ml_core.data.dissimilarity import EMBEDDINGS
from studyapp.design.conditions import ConditionDesign
from studyapp.design.instructions import instructions, stated_hit_rate
from studyapp.reporting.report.about import About, Diagnosis
from studyapp.reporting.report.content.blocks import Table
from studyapp.reporting.report.content.method.settings import key_values
from studyapp.reporting.report.content.method.tense import Tense
from studyapp.reporting.report.content.wording import joined, sentences

_ADVICE = {
    "none": "No advice",
    "top1": "Top-1",
    "top-k": "Top-k",
    "top1-random": "Top-1 + Random",
    "naive": "Naive sets",
    "dual-risk": "Dual risk control",
    "imported": "Imported sets",
}
# A key or a value that has no words here is given as the study file has it.
_PRESENTATION = {
    ("timing", "at-once"): "shown with the item",
    ("timing", "on-request"): "shown on request",
    ("timing", "after-answer"): "shown after a first answer",
    ("answer_from", "all"): "any label may be the answer",
    ("answer_from", "set"): "answers limited to the set",
    ("show_confidence", False): "without probabilities",
    ("show_confidence", True): "with probabilities",
    ("order", "alphabetical"): "in alphabetical order",
    ("order", "rank"): "in rank order",
    ("order", "random"): "in random order",
}
_DEFERRAL_SCORES = {
    "defer_score": "Items are deferred by the model's deferral score.",
    "expert_confidence": "Items are deferred by the model's estimate of the expert's accuracy.",
    "learned": "Which items to defer was learned from the model's outputs and the expert's answers.",
    "least_confident": "The least confident items are deferred.",
}


def advice_name(condition: ConditionDesign) -> str:
    return _ADVICE.get(condition.advice, condition.advice.upper())


def conditions_table(about: About) -> Table:
    rows = []
    for condition in about.design.conditions:
        found = about.build.diagnostics.of(condition.name)
        rows.append([condition.name, _advice(condition, found), _presentation(condition), found.guarantee])
    return Table("design", "The conditions", ["Condition", "Advice", "Shown", "Guarantee"], rows, text_columns=4)


def hit_rates(about: About, tense: Tense) -> str:
    rates = {
        condition.name: stated_hit_rate(about.design, condition, about.build.diagnostics.of(condition.name).coverage)
        for condition in about.design.conditions
    }
    told = {name: rate for name, rate in rates.items() if rate is not None}
    if not told:
        return f"Participants {tense.were} told no measured hit rate of the advice."
    figures = joined([f"{rate}% under {name}" for name, rate in told.items()])
    return sentences(
        f"Participants {tense.were} told the hit rate of their advice, as measured on the pool: {figures}.",
        len(set(told.values())) > 1
        and "The figures differ, so an effect, on trust above all, may be due to them as well as to the advice itself.",
    )


def instructions_table(about: About) -> Table:
    readers: dict[str, list[str]] = {}
    for condition in about.design.conditions:
        for paragraph in instructions(about.design, condition, about.build.diagnostics.of(condition.name).coverage):
            readers.setdefault(paragraph, []).append(condition.name)
    groups: dict[str, list[str]] = {}
    for paragraph, names in sorted(readers.items(), key=lambda each: -len(each[1])):
        group = "Everyone" if names == about.design.names else joined(names)
        groups.setdefault(group, []).append(_plain(paragraph))
    rows = [[group, sentences(*paragraphs)] for group, paragraphs in groups.items()]
    return Table("instructions", "The instructions", ["Conditions", "Text"], rows, text_columns=2)


def _advice(condition: ConditionDesign, found: Diagnosis) -> str:
    keys = condition.method.model_dump(mode="json", exclude={"advice"})
    if keys.get("match"):
        del keys["alpha"]
    if keys.get("dissimilarity") != EMBEDDINGS:
        keys.pop("embedding_model", None)
    if not condition.defers:
        keys.pop("deferral_rate", None)
    tuned = {key: found.settings.get(key) for key, value in keys.items() if value is None}
    return sentences(
        ", ".join(filter(None, [advice_name(condition), key_values(keys)])) + ".",
        key_values(tuned) and f"Tuned: {key_values(tuned)}.",
        _DEFERRAL_SCORES.get(found.settings.get("deferral_score", "")),
    )


def _presentation(condition: ConditionDesign) -> str:
    if not condition.shows_labels:
        return ""
    phrases = [_PRESENTATION.get(item) or key_values(dict([item])) for item in condition.presentation.items()]
    return "; ".join(phrases)


def _plain(markdown: str) -> str:
    """Its words, with an image as its description."""
    blocks = [token.children or [token] for token in MarkdownIt("commonmark", {"html": False}).parse(markdown)]
    words = ["".join(" " if part.type.endswith("break") else part.content for part in block) for block in blocks]
    return sentences(*words)
