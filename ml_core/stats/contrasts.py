"""Which conditions are set against each other, on which trials and people. Reports and power simulations share it."""

from dataclasses import dataclass

from ml_core.stats.plan import AnalysisPlan
from ml_core.stats.scores import Samples, Scores, samples_for
from ml_core.stats.trials import Subset, TrialTable


@dataclass(frozen=True)
class Contrast:
    """Condition a against condition b, on one measure and one subset of trials."""

    metric: str
    a: str
    b: str
    subset: Subset

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.a, self.b))

    @property
    def key(self) -> tuple[str, frozenset[str], Subset]:
        """What it has in common with the same contrast the other way round."""
        return self.metric, self.pair, self.subset

    def scores(self, trials: TrialTable) -> tuple[Scores, Scores]:
        return trials.scores(self.metric, self.a, self.subset), trials.scores(self.metric, self.b, self.subset)

    def baselines(self, trials: TrialTable) -> tuple[Scores, Scores] | None:
        """For excess bias: the sets of a, and those of b, scored against the same unaided answers."""
        if self.metric != "excess_bias":
            return None
        subset = trials.baseline_for(self.pair, self.subset)
        under_a = trials.unaided_scores(self.metric, subset, sets_of=self.a)
        under_b = trials.unaided_scores(self.metric, subset, sets_of=self.b)
        return under_a, under_b

    def samples(self, trials: TrialTable) -> Samples:
        return samples_for(*self.scores(trials), self.baselines(trials))


def primary_contrasts(trials: TrialTable, plan: AnalysisPlan) -> list[Contrast]:
    """The Holm family, grouped by measure. The default one leaves out what was not measured on the same items."""
    distinct = {}
    for each in plan.family(list(trials.rows), within=trials.layout.within):
        subset = trials.contrast_subset(each.metric, each.trials, each.a, each.b)
        is_measured = all(trials.has(each.metric, name, subset.blocks) for name in (each.a, each.b))
        if plan.primary or (is_measured and not trials.known_to_differ_in_items(each.a, each.b)):
            contrast = Contrast(each.metric, each.a, each.b, subset)
            # Two declarations can be the same, such as all and non-deferred trials where nothing is deferred.
            distinct[contrast.key] = contrast
    metrics = list(dict.fromkeys(contrast.metric for contrast in distinct.values()))
    return sorted(distinct.values(), key=lambda contrast: (metrics.index(contrast.metric), contrast.subset.name))
