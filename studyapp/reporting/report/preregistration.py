"""The analysis plan of a frozen design, as Markdown under the headings that registries ask for."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ml_core.stats.inference.sample_size import detectable_effect
from ml_core.stats.measures import MEASURES
from ml_core.stats.plan import Primary, compares_every_pair
from ml_core.writing import escape_markdown, markdown_table
from studyapp.design.definition import Design
from studyapp.reporting.layout import all_paired, is_paired, paired_arms
from studyapp.reporting.report.about import About
from studyapp.reporting.report.content import method
from studyapp.reporting.report.content.elements import ReportTable
from studyapp.reporting.report.content.method.procedure import target
from studyapp.reporting.report.content.wording import sentences

CHECKS = (
    "As checks, primary comparisons will be repeated as permutation tests (except those of excess bias that rest on a "
    "separate unaided group), and those of accuracy as logistic regressions with errors clustered by person and by "
    "item. A comparison that cannot be tested, for want of people or of variation, will be reported and left out of "
    "the correction."
)
UNEQUAL_TIMES = (
    "The rule on time reads the total from enrolment to the finish. The groups differ in when advice appears, and so "
    "in how long they take, and the rule may therefore exclude more people from one group than from another."
)


def write_preregistration(about: dict[str, Any], path: Path) -> None:
    """`about` is the contents of study.json."""
    study = About.model_validate(about)
    design, plan = study.design, study.design.analysis
    layout = study.layout
    family = design.primary_comparisons
    metrics = dict.fromkeys(each.metric for each in family)
    deferral = any(each.deferral_rate for each in study.build.diagnostics.conditions.values())
    header = ["Measure", "Condition", "Against", "Trials"]
    if layout.within:
        header.append("Test")
    sections: dict[str, Sequence[str | ReportTable]] = {
        "Status": [_status(study)],
        "Design": method.design(study, method.FUTURE),
        "Materials": method.materials(study),
        "Primary comparisons": [
            "Each tests, in both directions, the hypothesis that the two conditions do not differ.",
            ReportTable("primary", "", header, [_row(each, study) for each in family]),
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
                plan.exclude.min_seconds and _timings_differ(design) and UNEQUAL_TIMES,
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


def _markdown(block: str | ReportTable) -> str:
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
    kept = defers and measure.about_advice and not study.design.measured.asked_once(primary)
    trials = "non-deferred" if primary.trials in ("all", "non-deferred") else f"{primary.trials}, non-deferred"
    test = "paired" if is_paired(study.design, primary) else "independent"
    row = [measure.title, study.titles[primary.a], study.titles[primary.b], trials if kept else primary.trials]
    return [*row, test] if study.layout.within else row


def _timings_differ(design: Design) -> bool:
    """Whether the arms differ in how many trials they have with each timing of the advice."""
    timing = {condition.name: condition.timing for condition in design.conditions}
    by_arm = []
    for arm in range(design.arms):
        trials: Counter[str] = Counter()
        for block in design.all_blocks:
            for name in block.conditions_in(arm):
                trials[timing[name]] += block.trials.count
        by_arm.append(trials)
    return any(trials != by_arm[0] for trials in by_arm)


def _sample_size(study: About, tests: int) -> str:
    size, level = study.design.recruitment.per_condition, study.design.analysis.significance
    stopping = (
        f"Recruitment will stop at {target(study.design)}; anyone who is still working then may finish, and will be "
        "analysed."
    )
    if not tests or size < 2:
        return stopping
    between = f"d = {detectable_effect(size, significance=level, tests=tests):.2f}"
    pairs = size * paired_arms(study.design)
    dz = detectable_effect(pairs, significance=level, tests=tests, paired=True)
    within = f"dz = {dz:.2f} within {pairs:,} people"
    if all_paired(study.design):
        effect = within
    elif any(is_paired(study.design, primary) for primary in study.design.primary_comparisons):
        effect = f"{within}, or {between} between two groups of {size:,},"
    else:
        effect = between
    return f"{stopping} That gives 80% power for an effect of {effect} at the first step of Holm's correction."
