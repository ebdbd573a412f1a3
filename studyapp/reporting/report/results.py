"""Everything that a report says, computed once from the files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ml_core.errors import InputError
from ml_core.progress import Progress
from ml_core.stats.analysis import Analysis, Finding
from ml_core.stats.plan import AnalysisPlan
from ml_core.stats.reading.facts import Facts
from ml_core.stats.reading.records import Records, read_records
from ml_core.stats.reading.sample import Sample, select_sample
from ml_core.stats.trials import Subset
from studyapp.reporting.report.about import About, read_about


@dataclass(frozen=True)
class Results:
    source: str
    about: About | None
    records: Records
    sample: Sample
    analysis: Analysis
    findings: dict[tuple[str, str], list[Finding]]  # by pair
    unexcluded: Analysis | None  # of everyone who finished, where anybody was excluded
    simulated: bool

    @property
    def interim(self) -> bool:
        return bool(self.about and self.about.state in ("open", "paused") and not self.simulated)

    @property
    def scopes(self) -> list[Subset]:
        """The subsets on which each condition is described."""
        deferring = self.analysis.trials.deferring
        by_deferral = [Subset(kept_by=deferring), Subset(deferred_by=deferring)] if deferring else []
        return [Subset(), *by_deferral, *map(Subset, self.analysis.strata)]

    def like_for_like(self, metric: str) -> Subset:
        """The trials on which all conditions can be set side by side."""
        return self.analysis.trials.subset(metric, "all", self.analysis.conditions)

    def select(self, metrics: Collection[str], trials: Collection[str]) -> list[Finding]:
        return [
            each
            for findings in self.findings.values()
            for each in findings
            if each.question.metric in metrics and each.question.subset.name in trials
        ]


def analyse(path: Path, *, split_by: Sequence[str], simulated: bool, slides: bool, progress: Progress) -> Results:
    progress("Reading the trials", 0)
    about = read_about(path.with_name("study.json"))
    classes, conditions = (about.build.classes, about.design.names) if about else ([], [])
    records = read_records(path, split_by=split_by, classes=classes, conditions=conditions)
    if about:
        _check_same_study(about, records)
    declared = about.simulated if about else records.simulated
    if simulated and declared is False:
        raise InputError(f"{path.name}: holds people's answers, not simulated ones. Leave out --simulated.")

    plan, seed = (about.design.analysis, about.design.seed) if about else (AnalysisPlan(), 0)
    plan = plan.model_copy(update={"conventions": "slides"}) if slides else plan
    conditions = conditions or records.conditions
    plan.check(conditions, unaided=about.design.unaided if about else ())
    sample = select_sample(records, conditions, plan.exclude)
    facts = Facts(records, conditions, unaided=about.design.unaided if about else None)
    analysis = Analysis(facts.trials(sample.analysed), plan, seed)
    findings = {}
    for done, pair in enumerate(analysis.pairs):
        progress("Comparing the conditions", done / len(analysis.pairs))
        findings[pair] = analysis.findings(*pair)
    unexcluded = Analysis(facts.trials(sample.eligible), plan, seed) if sample.excluded else None
    return Results(path.name, about, records, sample, analysis, findings, unexcluded, simulated or bool(declared))


def _check_same_study(about: About, records: Records) -> None:
    if records.version not in (None, str(about.version)):
        problem = f"describes version {about.version}, not {records.version}"
    elif records.simulated not in (None, about.simulated):
        problem = "disagrees on whether the participants are simulated"
    else:
        return
    raise InputError(f"study.json: {problem}, so it does not belong with these trials. Export again, or move it away.")
