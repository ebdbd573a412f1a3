"""The figures. Each panel is drawn on its own, so that it reflows on a phone and fits one column of a paper."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.patheffects import Normal
from matplotlib.text import Text

from ml_core.seeds import stream
from ml_core.stats.analysis import ContrastResult
from ml_core.stats.measures import MEASURES
from ml_core.stats.set_sizes import SizeBand
from studyapp.reporting.report.content import prose, wording
from studyapp.reporting.report.content.elements import Figure, Panel
from studyapp.reporting.report.results import Results

PER_PERSON = ("accuracy", "utility", "confidence", "trust", "bias", "time")
# Okabe and Ito's palette, which colour-blind readers can tell apart. Position or shape always says the same again.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
MARKERS = "osD^vP"
INK, FAINT, WARNING = "#1c1c1c", "#8a8a8a", "#a3261b"
WIDTH = 3.4  # inches
MAX_VECTOR_DOTS = 1500
MAX_REFERENCES = 3  # conditions that a curve draws as level lines
MAX_EFFECTS = 48  # more do not fit a page
STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titley": 1,
    "text.parse_math": False,  # a $ in a condition's name is a $
    "svg.fonttype": "none",
    "svg.hashsalt": "setwise",
}


@contextmanager
def _style() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page uses the browser's fonts
        yield


@_style()
def people(results: Results) -> Figure:
    panels = [_strip(results, metric) for metric in PER_PERSON if metric in results.analysis.measured]
    return Figure("Each participant", panels, "A dot is one person. The black mark is the mean, with its 95% interval.")


@_style()
def curves(results: Results) -> Figure:
    """For more conditions than can each have a row."""
    factor, levels = _axis_of_conditions(results)
    metrics = [metric for metric in (*PER_PERSON, "coverage", "set_size") if metric in results.analysis.measured]
    panels = [_curve(results, metric, factor, levels) for metric in metrics]
    note = wording.sentences(
        "A dot is a condition's mean over people, with its 95% interval.",
        len(levels) < len(results.analysis.conditions) and f"A dashed line is a condition that has no {factor}.",
    )
    return Figure("Each condition", panels, note)


@_style()
def effects(results: Results) -> Figure:
    compared = [each for each in results.analysis.primary if each.comparison.effect_interval]
    note = (
        f"{wording.effect_heading(compared)} with its uncorrected 95% interval. A filled mark is significant after "
        "Holm's correction."
    )
    return Figure("The primary effects", [_forest(results, compared)] if 0 < len(compared) <= MAX_EFFECTS else [], note)


@_style()
def set_sizes(results: Results, bands: Sequence[SizeBand]) -> Figure:
    note = (
        "Means over the people who met such sets, with 95% intervals. Larger sets go with harder items, so the slope "
        "is not the effect of set size."
    )
    return Figure("Accuracy against set size", [_size_curves(results, bands)] if bands else [], note)


def _strip(results: Results, metric: str) -> Panel:
    analysis, subset, names = results.analysis, results.like_for_like(metric), results.analysis.measured[metric]
    axes, rng, described = _rows([*map(results.title, names)], pitch=0.36), stream(analysis.seed, "jitter"), []
    for row, name in enumerate(names):
        values = analysis.person_scores(metric, name, subset).values
        mean = analysis.estimate(metric, name, subset)
        crowded = results.sample.analysed.sum() > MAX_VECTOR_DOTS
        dots = {"ms": 1.5 if crowded else 3, "mew": 0, "alpha": 0.25 if crowded else 0.55, "rasterized": crowded}
        # In one layer, all the conditions' dots become a single picture.
        axes.plot(
            values, row + rng.uniform(-0.3, 0.3, len(values)), "o", color=_colour(results, name), zorder=1, **dots
        )
        if mean.mean is not None:
            margin = mean.margin or 0
            axes.plot([mean.mean - margin, mean.mean + margin], [row, row], color=INK, lw=1.4)
            axes.plot([mean.mean], [row], "D", color=INK, ms=4, mec="white", mew=0.5)
        described.append(f"{results.title(name)} {wording.mean(mean, metric)}")
    label = MEASURES[metric].title
    if subset.kept_by:
        label += ", non-deferred items"
    axes.set_xlabel(label)
    return _finish(results, axes, f"people-{metric}", f"{label}: {'; '.join(described)}")


def _axis_of_conditions(results: Results) -> tuple[str, dict[str, float]]:
    """The number that tells most conditions apart: a factor, alpha, or else their position in the study."""
    conditions = results.analysis.conditions
    candidates = dict(results.records.factors)
    if results.about:
        alphas = {each.name: getattr(each, "alpha", None) for each in results.about.design.conditions}
        candidates.setdefault("alpha", {name: alpha for name, alpha in alphas.items() if alpha is not None})
    for factor, levels in sorted(candidates.items(), key=lambda each: -len(set(each[1].values()))):
        if len(conditions) - len(levels) <= MAX_REFERENCES and len(set(levels.values())) > 1:
            return factor, levels
    return "Condition, in the order of conditions.csv", {name: at for at, name in enumerate(conditions, start=1)}


def _curve(results: Results, metric: str, factor: str, levels: dict[str, float]) -> Panel:
    axes, points = _axes(left=0.62, height=1.6), []
    for name in results.analysis.measured[metric]:
        estimate = results.analysis.estimate(metric, name, results.like_for_like(metric))
        if estimate.mean is None:
            continue
        if name in levels:
            points.append((levels[name], estimate.mean, estimate.margin or 0))
        else:
            axes.axhline(estimate.mean, color=INK, lw=0.8, ls="--")
            at_edge = axes.get_yaxis_transform()
            axes.text(1, estimate.mean, results.title(name), transform=at_edge, ha="right", va="bottom")
    x, means, margins = np.reshape(points, (-1, 3)).T
    axes.vlines(x, means - margins, means + margins, color=COLOURS[0], lw=0.6, alpha=0.3)
    axes.plot(x, means, "o", color=COLOURS[0], ms=2.5, mew=0)
    title = MEASURES[metric].title
    axes.set(xlabel=factor, ylabel=title)
    return _finish(results, axes, f"curve-{metric}", f"{title} in each condition, by {factor}")


def _forest(results: Results, compared: list[ContrastResult]) -> Panel:
    rows: list[tuple[str, ContrastResult | None]] = []
    for heading, group in groupby(compared, lambda each: wording.measure(each.contrast)):
        rows += [(heading, None), *((results.pair(each.contrast), each) for each in group)]
    axes = _rows([label for label, _ in rows], pitch=0.16)
    axes.axvline(0, color=FAINT, lw=0.6)
    for row, (label, (_, each)) in enumerate(zip(axes.get_yticklabels(), rows, strict=True)):
        if each is None:
            label.set_fontweight("bold")
        else:
            test, fill = each.comparison, INK if each.significant else "white"
            axes.plot(np.array(test.effect_interval), [row, row], color=INK, lw=1)
            axes.plot(np.array([test.effect_size]), [row], "o", color=INK, ms=4.5, mfc=fill)
    axes.set_xlabel(wording.effect_heading(compared))
    return _finish(results, axes, "effects", "The effect sizes of the table of primary comparisons")


def _size_curves(results: Results, bands: Sequence[SizeBand]) -> Panel:
    names = list(dict.fromkeys(band.condition for band in bands))
    sizes = list(dict.fromkeys(band.sizes for band in sorted(bands, key=lambda band: band.smallest)))
    legend = 0.17 * math.ceil(len(names) / 2)
    axes = _axes(left=0.5, height=1.8, above=legend)
    lines = []
    for position, name in enumerate(names):
        own = [band for band in bands if band.condition == name]
        x = np.array([sizes.index(band.sizes) for band in own]) + 0.4 * ((position + 0.5) / len(names) - 0.5)
        means, margins = np.array([(band.accuracy.mean, band.accuracy.margin or 0) for band in own]).T
        colour = _colour(results, name)
        axes.vlines(x, np.maximum(means - margins, 0), np.minimum(means + margins, 1), color=colour, lw=0.8)
        lines += axes.plot(x, means, marker=MARKERS[position % len(MARKERS)], color=colour, ms=3.5, lw=1)
    axes.set_xticks(range(len(sizes)), sizes)
    axes.set(xlabel="Labels in the set", ylabel="Accuracy", xlim=(-0.5, len(sizes) - 0.5), ylim=(-0.03, 1.03))
    titles = [results.title(name) for name in names]
    shortened = [title if len(title) <= 20 else f"{title[:9]}…{title[-10:]}" for title in titles]
    axes.legend(
        lines,
        shortened,
        ncols=2,
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0,
        labelspacing=0.3,
    )
    return _finish(
        results, axes, "set-size", f"Accuracy against the number of labels shown, for {wording.joined(titles)}"
    )


def _rows(labels: Sequence[str], *, pitch: float) -> Axes:
    wrapped = [textwrap.wrap(label, 22) for label in labels]
    longest, tallest = max(len(line) for lines in wrapped for line in lines), max(map(len, wrapped))
    axes = _axes(left=0.2 + 0.068 * longest, height=len(labels) * max(pitch, 0.14 * tallest))
    axes.set_yticks(range(len(labels)), ["\n".join(lines) for lines in wrapped])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    return axes


def _axes(*, left: float, height: float, above: float = 0) -> Axes:
    """Margins and labels are placed in inches, because automatic layout would measure every panel several times."""
    below, total = 0.42, height + above + 0.62
    width = WIDTH - left - 0.14
    axes = Canvas((WIDTH, total)).add_axes((left / WIDTH, below / total, width / WIDTH, height / total))
    axes.xaxis.set_label_coords(0.5, -0.26 / height)
    axes.yaxis.set_label_coords((0.17 - left) / width, 0.5)
    return axes


def _finish(results: Results, axes: Axes, name: str, description: str) -> Panel:
    canvas = axes.figure.figure
    # A figure travels without its report.
    warning = ""
    if results.simulated:
        warning = prose.SIMULATED
    elif results.interim:
        warning = prose.INTERIM
    canvas.text(0.96, 0.99, warning, ha="right", va="top", size=6.5, color=WARNING)
    svg, pdf = io.StringIO(), io.BytesIO()
    canvas.savefig(svg, format="svg", dpi=200, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    # Letters become outlines: publishers refuse Type 3 fonts, and embedding TrueType takes longer than all the drawing.
    for text in canvas.findobj(Text):
        text.set_path_effects([Normal()])
    canvas.savefig(
        pdf, format="pdf", dpi=300, metadata={"Creator": "Setwise", "Subject": warning, "CreationDate": None}
    )
    markup = svg.getvalue()
    return Panel(name, description, markup[markup.index("<svg") :], pdf.getvalue())


def _colour(results: Results, condition: str) -> str:
    return COLOURS[results.analysis.conditions.index(condition) % len(COLOURS)]
