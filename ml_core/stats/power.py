"""Power by simulating a study on its own items and advice. For a stated effect size, see `inference.sample_size`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ml_core.errors import InputError
from ml_core.item_lists import stratified_lists
from ml_core.progress import Progress, silent
from ml_core.seeds import stream
from ml_core.stats.analysis import Question, primary_questions
from ml_core.stats.inference.comparison import Moments, holm, t_test
from ml_core.stats.measures import Integers, Mask, Values
from ml_core.stats.plan import AnalysisPlan
from ml_core.stats.simulation import Behaviour, Pool, Shown, respond
from ml_core.stats.trials import Group, Trials, advice_facts

TRIALS_PER_BATCH = 250_000
MAX_TRIALS = 2_000_000_000
MAX_TRIALS_PER_STUDY = 5_000_000


@dataclass(frozen=True)
class Blueprint:
    """What a simulation needs of a study. A condition that shows no labels on any item has no advice."""

    pool: Pool
    conditions: Mapping[str, Shown]
    trials: int
    plan: AnalysisPlan
    behaviour: Behaviour
    shared_list: Sequence[int] | None = None  # positions in the pool, where everyone gets the same items
    answer_first: Collection[str] = ()  # the conditions that record an answer before the advice
    set_only: Collection[str] = ()  # the conditions that limit answers to the advised labels
    asked_once: frozenset[str] = frozenset({"trust"})  # the ratings that are asked at the end
    seed: int = 0

    @property
    def unaided(self) -> tuple[str, ...]:
        return tuple(name for name, shown in self.conditions.items() if not shown.sets.size.any())


@dataclass(frozen=True)
class SimulatedPower:
    """Each share of studies has a standard error of at most 0.5 / sqrt(studies)."""

    sizes: list[int]  # people a condition
    questions: list[Question]  # the primary comparisons
    power: Values  # (sizes, questions): the share of studies that find it, after Holm's correction
    any_power: Values  # (sizes): the share that find at least one
    differences: Values  # (questions): the simulated effect, a minus b
    effect_sizes: Values  # (questions): the same as Cohen's d
    studies: int

    def needed(self, power: float = 0.8) -> list[int | None]:
        """For each question, the least size from which on it has `power`; None if the largest falls short."""
        holds = np.logical_and.accumulate(self.power[::-1] >= power)[::-1]
        return [self.sizes[column.argmax()] if column.any() else None for column in holds.T]


def simulate_power(
    study: Blueprint, sizes: Sequence[int], *, studies: int = 1000, progress: Progress = silent
) -> SimulatedPower:
    """Run the study `studies` times with simulated participants, and analyse each run as its report would.

    Smaller sizes reuse the first people of the largest, so a whole curve costs little more than its last point.
    """
    sizes = sorted(set(sizes))
    _check(study, sizes, studies)
    rng, largest = stream(study.seed, "power"), sizes[-1]
    batch = max(1, TRIALS_PER_BATCH // (largest * study.trials * len(study.conditions)))
    questions: list[Question] = []
    found, effects = [], []
    for done in range(0, studies, batch):
        progress("Simulating studies", done / studies)
        count = min(batch, studies - done)
        trials = _simulate(study, count * largest, rng)
        questions = questions or primary_questions(trials, study.plan)
        tests = np.array([[_test(trials, each, count, size, study.plan) for each in questions] for size in sizes])
        found.append(holm(tests[:, :, 0].transpose(2, 0, 1)) <= study.plan.significance)
        effects.append(tests[-1, :, 1:])
    rejected = np.concatenate(found)
    difference, variance = Moments.of(np.concatenate(effects, axis=-1)).mean.T
    effect_sizes = np.divide(difference, np.sqrt(variance), out=np.zeros(len(questions)), where=variance > 0)
    return SimulatedPower(
        sizes,
        questions,
        rejected.mean(axis=0),
        rejected.any(axis=2).mean(axis=0),
        np.nan_to_num(difference),
        effect_sizes,
        studies,
    )


def _check(study: Blueprint, sizes: list[int], studies: int) -> None:
    if len(study.conditions) < 2:
        raise InputError("The study has one condition, so there is nothing to compare. Add another.")
    if not sizes or sizes[0] < 2 or studies < 1:
        raise InputError("Simulate at least 1 study, with at least 2 people a condition.")
    each = sizes[-1] * study.trials * len(study.conditions)
    if each > MAX_TRIALS_PER_STUDY or each * studies > MAX_TRIALS:
        raise InputError(
            f"{studies:,} studies of {each:,} trials are too many: the limits are {MAX_TRIALS_PER_STUDY:,} trials a "
            f"study and {MAX_TRIALS:,} in all. Simulate fewer studies or people."
        )


def _test(trials: Trials, question: Question, studies: int, size: int, plan: AnalysisPlan) -> list[Values]:
    """For each study, on its first `size` people a condition: the p-value, the difference and the pooled variance."""
    names = question.a, question.b
    values = [trials.values(question.metric, name, question.subset).reshape(studies, -1) for name in names]
    a, b = (Moments.of(each[:, :size]) for each in values)
    baseline = []
    if question.metric == "excess_bias":
        gap = np.subtract(*(trials.baseline(name, question.subset) for name in names))
        gap = gap.reshape(len(trials.unaided), studies, -1)[:, :, :size]
        baseline = [Moments.of(np.hstack(list(gap)))]
    test = t_test(a, b, *baseline, slides=plan.conventions == "slides")
    return [test.p_value, test.difference, test.pooled_variance]


def _simulate(study: Blueprint, people: int, rng: np.random.Generator) -> Trials:
    seen = slice(None) if study.shared_list is None else list(study.shared_list)
    deferring = frozenset(name for name, shown in study.conditions.items() if shown.deferred[seen].any())
    groups = {name: _group(study, name, people, rng) for name in study.conditions}
    return Trials(groups, study.unaided, deferring, study.asked_once)


def _group(study: Blueprint, name: str, people: int, rng: np.random.Generator) -> Group:
    pool, shown = study.pool, study.conditions[name]
    if study.shared_list is None:
        lists = pool.by_difficulty[stratified_lists(len(pool.labels), study.trials, rng, people=people)]
    else:
        lists = np.tile(study.shared_list, (people, 1))
    responses = respond(study.behaviour, pool, shown, lists, rng, set_only=name in study.set_only)
    items, first, final = lists.ravel(), responses.first.ravel(), responses.final.ravel()
    person, truth, size = np.arange(people).repeat(lists.shape[1]), pool.labels[items], shown.sets.size[items]
    kept, advised, answers_first = ~shown.deferred[items], name not in study.unaided, name in study.answer_first

    def where(asked: Mask | bool, values: Integers | Mask | Values) -> Values:
        return np.where(asked, values.ravel(), np.nan)

    def rating(name: str, asked: Mask | bool) -> Values:
        if name in study.asked_once:
            return where(advised or name == "confidence", responses.overall(name)[person])
        return where(asked, getattr(responses, name))

    stages = 2 if answers_first else 1
    facts = {
        "correct": where(True, final == truth),
        "model_correct": where(True, pool.model_labels[items] == truth),
        "confidence": rating("confidence", True),
        "seconds": where(True, stages * responses.ms / 1000),
        "utility": rating("utility", size > 0),
        "trust": rating("trust", advised),
        "first_correct": where(answers_first, first == truth),
        "switched": where(answers_first & kept, first != final),
    } | advice_facts(
        offered=advised & kept,
        size=where(True, size),
        answer_in=where(True, shown.holds(items, final)),
        label_in=where(True, shown.holds(items, truth)),
        first_in=where(answers_first, shown.holds(items, first)),
    )
    difficult = (pool.difficulty > np.median(pool.difficulty))[items]
    defers = {other: advice.deferred[items] for other, advice in study.conditions.items()}
    keeps = {other: ~deferred for other, deferred in defers.items()}
    scored = [name] if advised else [other for other in study.conditions if other not in study.unaided]
    holds = {other: where(keeps[other], study.conditions[other].holds(items, final)) for other in scored}
    return Group(people, person, facts, {"easy": ~difficult, "difficult": difficult}, keeps, holds, defers=defers)
