"""The report's numbers as CSV, unrounded. What could not be computed is blank, and `note` says why."""

from typing import Any

import numpy as np
import pandas as pd

from ml_core.stats.analysis import ContrastResult
from ml_core.stats.inference.sample_size import min_sample_size
from ml_core.stats.set_sizes import accuracy_by_set_size
from ml_core.stats.trials import rows_by_condition
from studyapp.reporting.report.results import Results

COMPARISONS = [
    *("metric", "trials", "a", "b", "n_a", "n_b", "mean_a", "mean_b", "p_value", "p_holm", "effect_size"),
    *("effect_low", "effect_high", "difference", "difference_low", "difference_high", "t", "df", "n_min"),
    *("p_permutation", "odds_ratio", "odds_low", "odds_high", "p_odds", "primary", "kept_items_only", "note"),
    *("test", "blocks"),
]
_ESTIMATE = ["n", "mean", "sd", "margin"]


def sheets(results: Results) -> dict[str, pd.DataFrame]:
    """By the name of each file. Every row says whether it is simulated, since a sheet travels without its report."""
    anybody = results.sample.analysed.any()
    found = {
        "comparisons": _comparisons(results.comparisons if anybody else []),
        "conditions": _conditions(results),
        "people": _people(results),
        "flow": _flow(results),
        "set_sizes": pd.DataFrame(
            [
                {"condition": band.condition, "smallest": band.smallest, "largest": band.largest} | vars(band.accuracy)
                for band in accuracy_by_set_size(results.analysis)
            ],
            columns=["condition", "smallest", "largest", *_ESTIMATE],
        ),
    }
    if results.unexcluded:
        found["comparisons_without_exclusions"] = _comparisons(results.unexcluded.primary)
    return {name: table.assign(simulated=int(results.simulated)) for name, table in found.items()}


def _comparisons(compared: list[ContrastResult]) -> pd.DataFrame:
    return pd.DataFrame([_comparison(each) for each in compared], columns=COMPARISONS)


def _comparison(result: ContrastResult) -> dict[str, Any]:
    contrast, test = result.contrast, result.comparison
    row: dict[str, Any] = {
        "metric": contrast.metric,
        "trials": contrast.subset.name,
        "a": contrast.a,
        "b": contrast.b,
        "n_a": test.a.n,
        "n_b": test.b.n,
        "mean_a": test.a.mean,
        "mean_b": test.b.mean,
        "p_value": test.p_value,
        "p_holm": result.p_holm,
        "effect_size": test.effect_size,
        "difference": test.difference,
        "t": test.t,
        "df": test.df,
        "n_min": min_sample_size(test.effect_size, paired=test.paired) if test.effect_size else None,
        "p_permutation": result.p_permutation,
        "primary": int(result.primary),
        "kept_items_only": int(bool(contrast.subset.kept_by)),
        "note": test.note,
        "test": test.test,
        "blocks": "|".join(sorted(contrast.subset.blocks or ())),
    }
    if test.effect_interval:
        row["effect_low"], row["effect_high"] = test.effect_interval
    if test.interval:
        row["difference_low"], row["difference_high"] = test.interval
    if result.odds:
        row["odds_ratio"] = result.odds.ratio
        row["odds_low"], row["odds_high"] = result.odds.interval
        row["p_odds"] = result.odds.p_value
    return row


def _flow(results: Results) -> pd.DataFrame:
    """As in participants.csv, `condition` repeats the group's name."""
    flow = results.sample.flow.stack().rename_axis(["stage", "condition"]).rename("people").reset_index()
    return flow.assign(group=flow.condition)


def _conditions(results: Results) -> pd.DataFrame:
    analysis, scopes = results.analysis, results.scopes
    rows = [
        {"metric": metric, "trials": scope, "condition": name} | vars(estimate)
        for metric, names in analysis.measured.items()
        for scope, subset in scopes.items()
        for name in names
        if (estimate := analysis.estimate(metric, name, subset)).n
    ]
    return pd.DataFrame(rows, columns=["metric", "trials", "condition", *_ESTIMATE])


def _people(results: Results) -> pd.DataFrame:
    """A row for each analysed person and condition, and a column for each measure on each subset of trials."""
    analysis = results.analysis
    members = {name: analysis.trials.people(name) for name in analysis.conditions}
    rows = rows_by_condition({name: len(people) for name, people in members.items()})
    person = np.concatenate([np.empty(0, dtype=np.int64), *members.values()])
    people = results.records.people.iloc[person]
    columns: dict[str, Any] = {
        "participant": people.participant.to_numpy(),
        "condition": [name for name in members for _ in members[name]],
    }
    for metric, names in analysis.measured.items():
        for scope, subset in results.scopes.items():
            column = np.full(len(person), np.nan)
            for name in names:
                scores = analysis.person_scores(metric, name, subset)
                column[rows[name].start + np.searchsorted(members[name], scores.people)] = scores.values
            if not np.isnan(column).all():
                columns[metric if scope == "all" else f"{metric}:{scope}"] = column
    columns["group"] = people.group.to_numpy()
    return pd.DataFrame(columns).iloc[np.argsort(person, kind="stable")]
