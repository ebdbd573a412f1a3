"""Tables that compare conditions two at a time."""

from collections.abc import Callable, Sequence

from django.utils.text import slugify

from ml_core.stats.analysis import ContrastResult
from ml_core.stats.measures import MEASURES
from studyapp.reporting.report.content import wording
from studyapp.reporting.report.content.elements import ReportTable
from studyapp.reporting.report.content.method.treatments import advice_name
from studyapp.reporting.report.content.wording import NO_TEST, NOT_APPLICABLE, p_value, sentences
from studyapp.reporting.report.results import Results

WHOLE = ("all", "non-deferred")
DIFFICULTIES = ("easy", "difficult")
TESTS = {"paired": "paired", "welch": "Welch", "student": "Student"}

_COLUMNS: dict[str, Callable[[ContrastResult], str]] = {
    "Measure": lambda each: wording.measure(each.contrast),
    "Metric": lambda each: MEASURES[each.contrast.metric].title,
    "Test": lambda each: TESTS[each.comparison.test],
    "Trials": lambda each: each.contrast.subset.name,
    "First": lambda each: wording.mean(each.comparison.a, each.contrast.metric),
    "Second": lambda each: wording.mean(each.comparison.b, each.contrast.metric),
    "N": lambda each: f"{each.comparison.a.n:,}, {each.comparison.b.n:,}",
    "Difference": lambda each: wording.with_interval(
        each.comparison.difference, each.comparison.interval, MEASURES[each.contrast.metric].decimals
    ),
    "p": lambda each: p_value(each.comparison.p_value),
    "Perm. p": lambda each: p_value(each.p_permutation),
    "Holm p": wording.holm_p,
    "Cohen's d": lambda each: wording.effect(each.comparison),
    "N min": lambda each: wording.n_min(each.comparison),
    "Odds ratio": lambda each: wording.with_interval(each.odds.ratio, each.odds.interval) if each.odds else NO_TEST,
    "Logistic p": lambda each: p_value(each.odds.p_value) if each.odds else NOT_APPLICABLE,
}
_RATED = ("accuracy", "utility", "confidence", "trust")
_TEST = ("First", "Second", "p", "Holm p", "Cohen's d")


def primary(results: Results) -> ReportTable:
    columns = ["Measure", "Comparison", "Difference", "p", "Perm. p", "Holm p", "Cohen's d"]
    declared = results.analysis.plan.primary
    note = sentences(
        "These were declared in the analysis plan."
        if declared
        else "With none declared, these are all pairs on accuracy, utility and trust, as far as they were measured.",
        "Perm. p is from a permutation test, which assumes no distribution.",
        any(each.contrast.metric == "excess_bias" and each.p_permutation is None for each in results.analysis.primary)
        and "Excess bias has none where it rests on a separate unaided group.",
        "Only Holm p is corrected.",
    )
    return _table(results, "primary", "Primary comparisons", results.analysis.primary, columns, note)


def exclusions(results: Results) -> ReportTable:
    planned = {each.contrast: each for each in results.analysis.primary}
    columns, rows = ["N", "Cohen's d", "Holm p"], []
    for everyone in results.unexcluded.primary if results.unexcluded else []:
        kept = planned.get(everyone.contrast)
        with_exclusions = _cells(results, kept, columns) if kept else [NOT_APPLICABLE, NOT_APPLICABLE, NO_TEST]
        rows.append(
            [
                *_cells(results, everyone, ["Measure", "Comparison"]),
                *with_exclusions,
                *_cells(results, everyone, columns),
            ]
        )
    effect = wording.effect_heading(results.analysis.primary)
    header = ["Measure", "Comparison", "N", effect, "Holm p", "N, all", "d, all", "Holm p, all"]
    note = "The last three columns put back everyone who finished but was excluded. * Significant after correction."
    return ReportTable(
        "exclusions", "Primary comparisons with and without exclusions", header, rows, note, text_columns=2
    )


def odds(results: Results) -> ReportTable:
    on_accuracy = results.select(["accuracy"], [*WHOLE, "deferred", *DIFFICULTIES])
    compared = [each for each in on_accuracy if each.primary or each.contrast.subset.name == "all"]
    clusters = "person" if results.analysis.trials.item is None else "person and by item"
    note = (
        "The odds of a right answer, from logistic regression on single trials, with errors clustered by "
        f"{clusters}. A check on the t test, and uncorrected."
    )
    columns = ["Comparison", "Trials", "Difference", "p", "Odds ratio", "Logistic p"]
    return _table(results, "odds", "Accuracy as an odds ratio", compared, columns, note)


def pair(results: Results, number: int, a: str, b: str) -> ReportTable:
    """Each measure on all the trials that it can be compared on."""
    subsets = {metric: results.analysis.trials.contrast_subset(metric, "all", a, b) for metric in (*_RATED, "time")}
    compared = [each for each in results.by_pair[a, b] if subsets.get(each.contrast.metric) == each.contrast.subset]
    file = f"pair-{number}-{slugify(a)[:40]}-vs-{slugify(b)[:40]}"
    title = f"{_named(results, a)} against {_named(results, b)}"
    return _table(
        results,
        file,
        title,
        compared,
        ["Measure", *_TEST],
        _similarity(results, a, b),
        First=results.title(a),
        Second=results.title(b),
    )


def non_deferred(results: Results) -> ReportTable:
    compared, note = results.select(_RATED, ["non-deferred"]), "On the items that both conditions keep."
    return _table(results, "non-deferred", "Non-deferred trials", compared, ["Comparison", "Metric", *_TEST], note)


def deferred(results: Results) -> ReportTable:
    compared = results.select(_RATED, ["deferred"])
    note = "On the items that either condition defers. A condition that does not defer shows its advice on them."
    return _table(results, "deferred", "Deferred trials", compared, ["Comparison", "Metric", *_TEST], note)


def bias(results: Results) -> ReportTable:
    note = sentences(
        "Larger sets catch more wrong answers by chance, so a difference in bias is not a difference in influence.",
        "Excess bias removes that part."
        if "excess_bias" in results.analysis.measured
        else "Excess bias would remove that part, but needs answers without advice to the same items.",
    )
    return _table(
        results, "bias", "Bias", results.select(["bias", "excess_bias"], WHOLE), ["Comparison", "Measure", *_TEST], note
    )


def difficulty(results: Results) -> ReportTable:
    compared = (
        results.select(["accuracy"], ["all", *DIFFICULTIES]) if results.select(["accuracy"], DIFFICULTIES) else []
    )
    note = (
        "N min is the number of people in each condition that would give 80% power at 0.05 for the observed effect. "
        "It restates the p-value, and is only a figure for planning another study."
    )
    return _table(
        results, "difficulty", "Accuracy by difficulty", compared, ["Comparison", "Trials", *_TEST, "N min"], note
    )


def split(results: Results, number: int, cell: str) -> ReportTable:
    columns = ["Comparison", "Metric", "N", "First", "Second", "p", "Cohen's d"]
    return _table(
        results,
        f"split-{number}",
        f"Trials where {cell}",
        results.select(_RATED, [cell]),
        columns,
        "All are exploratory.",
    )


def _table(
    results: Results,
    file: str,
    title: str,
    compared: Sequence[ContrastResult],
    columns: Sequence[str],
    note: str,
    **headings: str,
) -> ReportTable:
    reasons = dict.fromkeys(each.comparison.note for each in compared if each.comparison.note)
    note = sentences(
        note,
        "First" in columns and "Means ± half of the 95% interval.",
        any(each.comparison.paired for each in compared)
        and "A paired test rests on the people with a value in both conditions, and its effect size is dz.",
        _blocks_note(results, compared),
        "Brackets hold 95% intervals; effects are the first condition minus the second.",
        "Holm p" in columns and any(each.significant for each in compared) and "* Significant after Holm's correction.",
        reasons and f"No test is possible where there is {wording.joined(list(reasons), 'or')}.",
    )
    text_columns = sum(column in ("Comparison", "Measure", "Metric", "Trials") for column in columns)
    if len({each.comparison.paired for each in compared}) > 1:
        columns = [*columns[:text_columns], "Test", *columns[text_columns:]]
        text_columns += 1
    headings |= {"Metric": "Measure", "Cohen's d": wording.effect_heading(compared)}
    header = [headings.get(column, column) for column in columns]
    return ReportTable(file, title, header, [_cells(results, each, columns) for each in compared], note, text_columns)


def _blocks_note(results: Results, compared: Sequence[ContrastResult]) -> str:
    limited = {results.pair(each.contrast): each.contrast.subset.blocks for each in compared}
    return sentences(
        *(
            f"{pair} uses only the trials in {wording.joined(sorted(blocks))}."
            for pair, blocks in limited.items()
            if blocks
        )
    )


def _cells(results: Results, result: ContrastResult, columns: Sequence[str]) -> list[str]:
    return [results.pair(result.contrast) if column == "Comparison" else _COLUMNS[column](result) for column in columns]


def _named(results: Results, name: str) -> str:
    """A condition's title; or else its name and, unless that says the same, its kind of advice."""
    if results.title(name) != name:
        return results.title(name)
    conditions = results.about.design.conditions if results.about else []
    kind = next((advice_name(each) for each in conditions if each.name == name), name)
    return name if slugify(name).replace("-", "") == slugify(kind).replace("-", "") else f"{name} ({kind})"


def _similarity(results: Results, a: str, b: str) -> str:
    """An effect is put down to label similarity only against plain RCPS that is alike in every other way."""
    conditions = [each for each in results.about.design.conditions if each.name in (a, b)] if results.about else []
    shaped = [each for each in conditions if getattr(each, "mu", 0)]
    if not shaped:
        return ""
    shaping = {"name", "title", "factors", "advice", "mu", "dissimilarity", "embedding_model"}
    plain = [each for each in conditions if each not in shaped and each.advice in ("rcps", "rcps-ld")]
    if plain and plain[0].model_dump(exclude=shaping) == shaped[0].model_dump(exclude=shaping):
        return "These two differ only in the shaping of sets by label similarity, and in any hit rate that they stated."
    return "Neither is the plain RCPS counterpart of the other, so an effect cannot be put down to label similarity."
