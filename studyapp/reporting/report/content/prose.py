"""The findings in words. Only a primary comparison that survives Holm's correction is called a difference."""

import re

from ml_core.seeds import stream
from ml_core.stats.analysis import ContrastResult
from ml_core.stats.inference.permutation import attrition_p
from ml_core.stats.inference.sample_size import detectable_effect
from ml_core.stats.measures import MEASURES
from studyapp.reporting.report.content import wording
from studyapp.reporting.report.content.elements import Element, Points
from studyapp.reporting.report.content.wording import counted, number, p_clause, sentences
from studyapp.reporting.report.results import Results

MAX_LISTED = 10
SIMULATED = "Simulated participants: not evidence about people"
INTERIM = "Interim results: answers may still come in"


def notices(results: Results) -> list[tuple[str, str]]:
    """What must be read before any figure, each as a headline and its explanation."""
    about, found = results.about, []
    if results.simulated:
        found.append((SIMULATED, "A program gave every answer and rating here, to test the study before it is run."))
    if results.interim:
        closed = about and about.state == "closed"
        explanation = sentences(
            "The study has closed, but those under way can still finish." if closed else "Recruitment is still open.",
            "These p-values are interim. Stopping early because of them makes false findings likelier.",
        )
        found.append((INTERIM, explanation))
    if results.analysis.slides:
        departs = about and about.design.analysis.conventions != "slides"
        explanation = (
            "Student's test, divisor N and 1.96 standard errors, for comparison with Babbar's published tables."
        )
        found.append(
            ("The slides' conventions", sentences(explanation, departs and "This departs from the analysis plan."))
        )
    return found


def summary(results: Results) -> list[Element]:
    analysis = results.analysis
    tested = [each for each in analysis.primary if each.p_holm is not None]
    found = sorted((each for each in tested if each.significant), key=lambda each: each.comparison.p_value or 0)
    untested = len(analysis.primary) - len(tested)
    people = counted(results.sample.analysed.sum(), "simulated participant" if results.simulated else "participant")
    conditions = [name for name in analysis.conditions if analysis.trials.people(name).size]
    if tested:
        verb = "were" if len(found) > 1 else "was"
        verdict = (
            f"Of {counted(len(tested), 'primary comparison')}, {len(found) or 'none'} {verb} significant at "
            f"{analysis.plan.significance:g} after Holm's correction."
        )
    elif analysis.every_pair or analysis.primary:
        verdict = "No primary comparison could be tested."
    else:
        verdict = "The study is descriptive: with so many conditions only declared pairs are compared, and it has none."
    opening = sentences(
        f"The analysis covers {people} in {counted(len(conditions), 'condition')}, with "
        f"{counted(len(analysis.trials.person), 'trial')}.",
        _how_it_was_read(results),
        verdict,
        tested and untested and f"Another {untested} could not be tested, and did not count in the correction.",
        len(found) > MAX_LISTED and f"These are the {MAX_LISTED} clearest.",
    )
    closing = sentences(len(found) < len(tested) and _sensitivity(results, tested), _effect_of_exclusions(results))
    return [opening, Points([_difference(results, each) for each in found[:MAX_LISTED]]), closing]


def _how_it_was_read(results: Results) -> str:
    if not results.analysis.within:
        return ""
    several = (results.records.trials.groupby("person").condition.nunique() > 1).sum()
    return sentences(
        f"The design was read as within people: {several:,} of {len(results.records.people):,} participants have "
        "trials in more than one condition.",
        not results.about and "If different people share an id, that is wrong: give each their own and report again.",
    )


def nobody(results: Results) -> str:
    sample = results.sample
    if not sample.finished.any():
        started = f" {len(sample.finished):,} started." if len(sample.finished) else ""
        return f"No participants have finished, so there is nothing to analyse yet.{started}"
    return "Everyone who finished is excluded or has no trials, so there is nothing to analyse."


def attrition(results: Results) -> str:
    records, flow = results.records, results.sample.flow
    unscored = (
        records.unscored
        and f"{counted(records.unscored, 'trial')} with a blank in the correct column could not be used."
    )
    if not records.has_roster:
        return sentences(
            f"There was no participants.csv beside {results.source}, so everyone in it counts as finished, and "
            "attrition and exclusions are unknown.",
            unscored,
        )
    randomised, lost = flow.loc["Randomised"], flow.loc["Randomised"] - flow.loc["Finished"]
    p = attrition_p(randomised, lost, stream(results.analysis.seed, "attrition"))
    unequal = p is not None and p <= results.analysis.plan.significance
    return sentences(
        f"Of {counted(randomised.sum(), 'participant')} randomised, {flow.loc['Finished'].sum():,} finished and "
        f"{flow.loc['Analysed'].sum():,} entered the analysis.",
        results.interim and "Some of those who have not finished may still be working.",
        p is not None
        and f"Attrition {'differed' if unequal else 'did not differ significantly'} between groups (permutation "
        f"test, {p_clause(p)}).",
        unequal and "The groups that remain may therefore no longer be comparable.",
        unscored,
    )


def cautions(results: Results) -> list[str]:
    found = [
        f'Only the status "finished" is analysed, so people whose status is "{status}" were left out.'
        for status in results.sample.unknown_statuses[:MAX_LISTED]
    ]
    trials = results.records.trials
    if (
        "difficulty" in trials
        and (trials.difficulty != "").any()
        and not {"easy", "difficult"} & {*results.analysis.strata}
    ):
        found.append("The difficulty column holds values other than easy and difficult. To use it, split by it.")
    found += _incomplete_pairs(results)
    found += _across_blocks(results)
    if not results.about:
        return found
    alike = [
        f"{results.title(pair.a)} and {results.title(pair.b)} give different advice on only "
        f"{wording.percent(pair.differs)} of the items."
        for pair in results.about.build.diagnostics.pairs
        if pair.suggestion
    ]
    if len(alike) > MAX_LISTED:
        alike[MAX_LISTED:] = [f"So do {counted(len(alike) - MAX_LISTED, 'further pair')} of conditions."]
    return [*found, *alike, *results.about.build.diagnostics.concerns, *results.about.notes]


def _incomplete_pairs(results: Results) -> list[str]:
    incomplete = [each for each in results.analysis.primary if each.left_out]
    return [
        f"{wording.measure(each.contrast)}, {results.pair(each.contrast)}: the paired test uses the "
        f"{counted(each.comparison.a.n, 'participant')} with a value in both conditions, and leaves out "
        f"{each.left_out:,} with a value in only one."
        for each in sorted(incomplete, key=lambda each: -each.left_out)[:MAX_LISTED]
    ]


def _across_blocks(results: Results) -> list[str]:
    blocks = results.analysis.trials.layout.blocks
    contrasts = [each.contrast for each in results.analysis.primary if each.p_holm is not None]
    apart = dict.fromkeys(results.pair(each) for each in contrasts if blocks[each.a].isdisjoint(blocks[each.b]))
    if not apart:
        return []
    return [
        f"Some conditions share no block ({wording.joined(list(apart)[:MAX_LISTED])}), so their difference includes "
        "any effect of practice, fatigue or the blocks' items."
    ]


def _difference(results: Results, result: ContrastResult) -> str:
    contrast, test = result.contrast, result.comparison
    measure, trials = MEASURES[contrast.metric], contrast.subset.name
    subject = measure.title if trials == "all" else f"{measure.title} on {trials} trials"
    direction = "higher" if (test.t or 0) > 0 else "lower"
    a, b = results.title(contrast.a), results.title(contrast.b)
    statistic = "paired t" if test.paired else "t"
    sentence = (
        f"{subject} was {direction} under {a} ({number(test.a.mean, measure.decimals)}) than under "
        f"{b} ({number(test.b.mean, measure.decimals)}): {statistic}({number(test.df, 1)}) = "
        f"{number(test.t)}, Holm {p_clause(result.p_holm)}, {wording.effect_symbol(test)} = {wording.effect(test)}."
    )
    return re.sub(" ([=<]) ", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", sentence)


def _sensitivity(results: Results, tested: list[ContrastResult]) -> str:
    level, reach = results.analysis.plan.significance, []
    for paired in (True, False):
        tests = [each.comparison for each in tested if each.comparison.paired == paired]
        if not tests:
            continue
        fewest = min(min(test.a.n, test.b.n) for test in tests)
        effect = detectable_effect(fewest, significance=level, tests=len(tested), paired=paired)
        people = f"{fewest:,} people with both conditions" if paired else f"groups of {fewest:,}"
        reach.append(f"{people} have 80% power for effects of {wording.effect_symbol(tests[0])} = {effect:.2f} or more")
    return (
        f"A comparison that is not significant does not show that there is no difference: {', and '.join(reach)} at "
        "the first step of the correction."
    )


def _effect_of_exclusions(results: Results) -> str:
    if not results.unexcluded:
        return ""
    found = [
        {each.contrast for each in one.primary if each.significant} for one in (results.analysis, results.unexcluded)
    ]
    changed = len(found[0] ^ found[1])
    return (
        f"Putting back the {counted(results.sample.excluded, 'excluded participant')} changes the verdict of "
        f"{counted(changed, 'primary comparison') if changed else 'no primary comparison'}."
    )
