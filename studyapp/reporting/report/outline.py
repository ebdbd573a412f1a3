"""The order of the report. A section that the data cannot fill is left out."""

from ml_core.stats.set_sizes import accuracy_by_set_size
from studyapp.reporting.report.content import commentary, figures, method, prose
from studyapp.reporting.report.content import comparison_tables as compared
from studyapp.reporting.report.content import condition_tables as described
from studyapp.reporting.report.content.elements import Element, Points, ReportSection, section
from studyapp.reporting.report.content.wording import sentences
from studyapp.reporting.report.results import Results


def sections(results: Results) -> list[ReportSection]:
    anybody = results.sample.analysed.any()
    opening = [
        section(
            "Summary",
            *(prose.summary(results) if anybody else [prose.nobody(results)]),
            Points(prose.cautions(results)),
        ),
        section("Method", *_method(results)),
        section("Participants", described.flow(results), lead=prose.attrition(results)),
    ]
    rest = _results(results) if anybody else [section("Primary comparisons", compared.exclusions(results))]
    return [each for each in opening + rest if each.elements]


def _method(results: Results) -> list[Element]:
    about, analysis = results.about, results.analysis
    tests = sum(each.p_holm is not None for each in analysis.primary)
    statistics = method.statistics(
        analysis.plan,
        tests,
        method.PAST,
        deferral=bool(analysis.trials.deferring),
        within=analysis.within,
        blocks=analysis.trials.layout.repeats_conditions,
        every_pair=analysis.every_pair,
    )
    if not about:
        return [
            sentences(f"{results.source} came without a study.json, so its design and plan are unknown.", statistics)
        ]
    return [
        *method.design(about, method.PAST, simulated=results.simulated),
        *method.materials(about),
        sentences(statistics, method.exclusions(analysis.plan.exclude, method.PAST)),
    ]


def _results(results: Results) -> list[ReportSection]:
    analysis = results.analysis
    cells = [name for name in analysis.strata if name not in compared.DIFFICULTIES]
    return [
        section(
            "Results by condition",
            described.headline(results),
            figures.people(results) if analysis.every_pair else figures.curves(results),
            described.whole_blocks(results),
            lead=commentary.conditions(results),
        ),
        section(
            "Primary comparisons",
            compared.primary(results),
            figures.effects(results),
            compared.exclusions(results),
            compared.odds(results),
        ),
        section(
            "Each pair of conditions",
            *(compared.pair(results, number, *pair) for number, pair in enumerate(analysis.pairs, start=1)),
            compared.non_deferred(results),
            compared.deferred(results),
            compared.difficulty(results),
            lead="A row with a Holm p repeats a primary comparison. The exploratory rows are not corrected for their "
            "number, so some will have a small p by chance alone.",
        ),
        section("Team, model and people", described.team(results), lead=commentary.team(results)),
        section(
            "Reliance and bias",
            described.reliance(results),
            described.excess_bias(results),
            compared.bias(results),
            lead=commentary.reliance(results),
        ),
        section(
            "The advice as it was seen",
            described.coverage(results),
            figures.set_sizes(results, accuracy_by_set_size(analysis) if analysis.every_pair else []),
            lead=commentary.coverage(results),
        ),
        section("Splits", *(compared.split(results, number, cell) for number, cell in enumerate(cells, start=1))),
        section(
            "Appendix",
            *(described.every_measure(results, scope) for scope in results.scopes if scope not in cells),
            described.definitions(results),
        ),
    ]
