"""The analysis plan of a frozen design, as Markdown under the headings that registries ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ml_core.stats.inference.sample_size import detectable_effect
from ml_core.stats.measures import MEASURES
from ml_core.stats.plan import Primary, compares_every_pair
from ml_core.writing import escape_markdown, markdown_table
from studyapp.reporting.report.about import About
from studyapp.reporting.report.content import method
from studyapp.reporting.report.content.blocks import Table
from studyapp.reporting.report.content.wording import counted, sentences

CHECKS = (
    "As checks, primary comparisons will be repeated as permutation tests (except those of excess bias that rest on a "
    "separate unaided group), and those of accuracy as logistic regressions with errors clustered by person and by "
    "item. A comparison that cannot be tested, for want of people or of variation, will be reported and left out of "
    "the correction."
)


def write_preregistration(about: dict[str, Any], path: Path) -> None:
    """`about` is the contents of study.json."""
    study = About.model_validate(about)
    design, plan = study.design, study.design.analysis
    layout = study.layout
    family = design.primary_comparisons
    metrics = dict.fromkeys(each.metric for each in family)
    deferral = any(each.deferral_rate for each in study.build.diagnostics.conditions.values())
    sections: dict[str, Sequence[str | Table]] = {
        "Status": [_status(study)],
        "Design": method.design(study, method.FUTURE),
        "Materials": method.materials(study),
        "Primary comparisons": [
            "Each tests, in both directions, the hypothesis that the two conditions do not differ.",
            Table("primary", "", ["Measure", "Condition", "Against", "Trials"], [_row(each, study) for each in family]),
            *(f"{MEASURES[metric].title}: {MEASURES[metric].meaning}" for metric in metrics),
        ]
        if family
        else ["There are none: the study is descriptive."],
        "Analysis": [
            method.statistics(
                plan,
                len(family),
                method.FUTURE,
                deferral=deferral,
                within=layout.within,
                blocks=layout.repeats_conditions,
                every_pair=compares_every_pair(len(design.names), within=layout.within),
            ),
            CHECKS if family else "",
        ],
        "Exclusions": [
            sentences(
                "Only participants who finish will be analysed.",
                method.exclusions(plan.exclude, method.FUTURE),
                "Attrition will be reported by group. If anyone is excluded, by rule or by the researcher, the "
                "primary comparisons will be reported both with and without the exclusions.",
            )
        ],
        "Sample size": [_sample_size(study, len(family))],
    }
    parts = [f"# Preregistration: {escape_markdown(study.name)}, version {study.version}"]
    for title, blocks in sections.items():
        parts.append(f"## {title}")
        parts += [_markdown(block) for block in blocks if block]
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _markdown(block: str | Table) -> str:
    if isinstance(block, str):
        return escape_markdown(block)
    grid = markdown_table(pd.DataFrame(block.rows, columns=block.header)).rstrip()
    return "\n\n".join(filter(None, [block.title and f"### {block.title}", grid, escape_markdown(block.note)]))


def _status(study: About) -> str:
    return sentences(
        f"This version was launched at {study.launched_at}, and has been frozen since. Data may exist already."
        if study.launched_at
        else "This version has not been launched, so it has no participants. Launching freezes it.",
        f"Its design hash is {study.design_hash}, which covers the design, this plan, the items and the advice. The "
        f"report repeats it. The seed is {study.design.seed}.",
    )


def _row(primary: Primary, study: About) -> list[str]:
    measure = MEASURES[primary.metric]
    defers = any(study.build.diagnostics.of(name).deferral_rate for name in (primary.a, primary.b))
    kept = defers and measure.about_advice and primary.metric not in study.design.asked_once
    trials = "non-deferred" if primary.trials in ("all", "non-deferred") else f"{primary.trials}, non-deferred"
    return [measure.title, primary.a, primary.b, trials if kept else primary.trials]


def _sample_size(study: About, tests: int) -> str:
    size, level = study.design.recruitment.per_condition, study.design.analysis.significance
    stopping = (
        f"Recruitment will stop when {counted(size, 'participant')} have finished in each condition; anyone who is "
        "still working then may finish, and will be analysed."
    )
    if not tests or size < 2:
        return stopping
    effect = f"d = {detectable_effect(size, significance=level, tests=tests):.2f}"
    if study.layout.within:
        paired = detectable_effect(size, significance=level, tests=tests, paired=True)
        effect = f"dz = {paired:.2f} within {size:,} people, or {effect} between two such groups,"
    return f"{stopping} That gives 80% power for an effect of {effect} at the first step of Holm's correction."
