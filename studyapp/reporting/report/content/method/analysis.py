"""Who is analysed, and how."""

from ml_core.stats.plan import AnalysisPlan, Exclusions
from studyapp.reporting.report.content.method.tense import Tense
from studyapp.reporting.report.content.wording import counted, joined, sentences


def exclusions(rules: Exclusions, tense: Tense) -> str:
    grounds = [f"were flagged {joined(rules.flags, 'or')}"] if rules.flags else []
    if rules.max_failed_checks == 0:
        grounds.append("failed an attention check")
    elif rules.max_failed_checks:
        grounds.append(f"failed more than {counted(rules.max_failed_checks, 'attention check')}")
    if rules.min_seconds is not None:
        grounds.append(f"finished in under {rules.min_seconds:g} seconds")
    if not grounds:
        return "The plan has no rule for excluding anyone who finished."
    return f"Under the plan, participants {tense.were} excluded who {joined(grounds, 'or')}."


def statistics(
    plan: AnalysisPlan, tests: int, tense: Tense, *, deferral: bool, within: bool, blocks: bool, every_pair: bool
) -> str:
    """`within`: some people have several conditions. `blocks`: some condition comes in several blocks."""
    was, were = tense
    unit = f"The unit of analysis {was} the person: trials, without practice, {were} reduced to one value for each"
    unit += " person and condition." if within else "."
    if not every_pair and not plan.primary:
        return sentences(
            unit,
            "The study is descriptive: it has too many conditions to compare every pair, and its plan declares no "
            f"comparison, so means {were} given with 95% intervals and no test.",
        )
    conditions = "Conditions with separate people" if within else "Conditions"
    independent = {
        "standard": f"{conditions} {were} compared by Welch's two-sided t test, with 95% t intervals and Cohen's d "
        "from the pooled standard deviation.",
        "slides": f"Following Babbar's tables, {conditions.lower()} {were} compared by Student's two-sided t test; "
        "standard deviations have divisor N, and ± is 1.96 standard errors.",
    }
    return sentences(
        unit,
        within
        and f"Conditions that the same people had {were} compared by the paired two-sided t test, on the people with a "
        "value in both, with 95% t intervals and Cohen's dz: the mean difference over the standard deviation of the "
        "differences.",
        independent[plan.conventions],
        blocks and f"Two conditions that share a block {were} compared only in the blocks that they share.",
        not every_pair and f"Only the pairs of conditions that the plan declares {were} compared.",
        tests
        and f"Holm's correction {was} applied to {counted(tests, 'primary comparison')}, at a significance level of "
        f"{plan.significance:g}; all other comparisons are exploratory and uncorrected.",
        deferral and f"Utility, bias and adoption {were} compared on the items that neither condition defers.",
    )
