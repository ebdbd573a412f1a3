"""What people are told, as the protocol has it: the instructions, the hit rates and each condition's own wording."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from studyapp.design.protocol import InstructionsStep
from studyapp.design.wording import Wording
from studyapp.reporting.report.about import About
from studyapp.reporting.report.content.elements import ReportTable
from studyapp.reporting.report.content.method.tense import Tense
from studyapp.reporting.report.content.method.treatments import MOST_LISTED, named
from studyapp.reporting.report.content.wording import joined, sentences


class _Occasion(NamedTuple):
    """A step of instructions in some group."""

    group: str
    part: int  # from 1
    subject: str  # the trials that follow: their condition or their block


def hit_rates(about: About, tense: Tense) -> str:
    told = {occasion.subject: step.hit_rate for occasion, step in _instructions(about) if step.hit_rate is not None}
    if not told:
        return f"Participants {tense.were} told no measured hit rate of the advice."
    figures = joined([f"{rate}% under {subject}" for subject, rate in told.items()])
    return sentences(
        f"Participants {tense.were} told the hit rate of their advice, as measured on the pool: {figures}.",
        len(set(told.values())) > 1
        and "The figures differ, so an effect, on trust above all, may be due to them as well as to the advice itself.",
    )


def instructions_table(about: About) -> ReportTable:
    occasions, read_on = [], defaultdict(list)
    for occasion, step in _instructions(about):
        occasions.append(occasion)
        for paragraph in step.paragraphs:
            read_on[paragraph].append(occasion)
    by_readers = defaultdict(list)
    for paragraph, own in read_on.items():
        by_readers[_readers(own, occasions)].append(_plain(paragraph))
    rows = [[readers, sentences(*paragraphs)] for readers, paragraphs in by_readers.items()]
    rows.sort(key=lambda row: not row[0].startswith("Everyone"))
    return ReportTable("instructions", "The instructions", ["Conditions", "Text"], rows, text_columns=2)


def wording_table(about: About) -> ReportTable:
    """Of very many conditions, texts that differ only in their figures share a row."""
    conditions = about.protocol.conditions
    alike: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for condition in conditions:
        for key, text in sorted(condition.wording.items()):
            pattern = re.sub(r"\d[\d.,]*", "0", text) if len(conditions) > MOST_LISTED else text
            alike[key, pattern][condition.name] = _plain(text) if Wording.is_markdown(key) else text
    rows = []
    for (key, _), by_condition in alike.items():
        first, *others = dict.fromkeys(by_condition.values())
        text = f'From "{first}" to "{others[-1]}"' if others else first or "(no text)"
        rows.append([named(about, list(by_condition)), key, text])
    return ReportTable("wording", "Each condition's own wording", ["Conditions", "Key", "Text"], rows, text_columns=3)


def _instructions(about: About) -> Iterator[tuple[_Occasion, InstructionsStep]]:
    blocks = about.layout.blocks
    for group in about.protocol.groups:
        steps = [step for step in group.steps if isinstance(step, InstructionsStep)]
        for part, (step, trials) in enumerate(zip(steps, group.trial_steps.values(), strict=True), start=1):
            subject = named(about, trials.conditions)
            if len(trials.conditions) > 1:
                subject = f"the mixture of {subject}"
            if any(len(blocks[name]) > 1 for name in trials.conditions):
                subject += f' in "{trials.block}"'
            yield _Occasion(group.name, part, subject), step


def _readers(own: list[_Occasion], every: list[_Occasion]) -> str:
    """Who reads a paragraph: everyone at some point, those who have some conditions, or those who have them then."""
    if len(own) == len(every):
        return "Everyone" if every[-1].part == 1 else "Everyone, before each part"
    parts = {occasion.part for occasion in own}
    subjects = dict.fromkeys(occasion.subject for occasion in own)
    numbers = joined([str(part) for part in sorted(parts)])
    when = f"before parts {numbers}" if len(parts) > 1 else f"before part {numbers}"
    if len(own) == sum(occasion.part in parts for occasion in every):
        return f"Everyone, {when}"
    if len(own) == sum(occasion.subject in subjects for occasion in every):
        return joined(list(subjects))
    return f"{joined(list(subjects))}, {when}"


def _plain(markdown: str) -> str:
    """Its words, with an image as its description."""
    blocks = [token.children or [token] for token in MarkdownIt("commonmark", {"html": False}).parse(markdown)]
    words = ["".join(" " if part.type.endswith("break") else part.content for part in block) for block in blocks]
    return sentences(*words)
