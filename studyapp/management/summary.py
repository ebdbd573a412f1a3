"""What a build found, in a few lines."""

from collections import Counter

from studyapp.design.conditions import DEFAULT_MODEL
from studyapp.models import Version

LISTED_DUPLICATES = 5
LISTED_CLASSES = 200
MOST_CONDITIONS, FEW = 20, 10  # beyond the first number, only the second are listed


def build_summary(version: Version) -> str:
    build, diagnostics = version.build, version.build["diagnostics"]
    splits = ", ".join(f"{count:,} {name}" for name, count in build["splits"].items() if count)
    lines = [
        f"Built {version}: {len(build['classes']):,} classes; {splits} items.",
        *_inputs(build),
        "",
        *_models(build),
        "",
        *_conditions(version),
    ]
    if checks := diagnostics.get("checks"):
        lines += ["", *_first_few(checks)]
    notes = [*_duplicates(build["duplicates"]), *_first_few(diagnostics["notes"]), *_first_few(version.concerns)]
    return "\n".join([*lines, "", *(f"Note: {note}" for note in notes)]).rstrip()


def _models(build: dict) -> list[str]:
    lines = [f"The model is right on {build['diagnostics']['top1_accuracy']:.1%} of the study's items."]
    for name, model in build.get("models", {}).items():
        if name != DEFAULT_MODEL:
            lines.append(f'The model "{name}" is right on {model["accuracy"]:.1%}.')
    return lines


def _conditions(version: Version) -> list[str]:
    """A table. Of many conditions it has a few, evenly spaced from the first to the last."""
    names = list(version.conditions.values_list("name", flat=True))
    listed = names
    if len(names) > MOST_CONDITIONS:
        listed = [names[step * (len(names) - 1) // (FEW - 1)] for step in range(FEW)]
    width = max(len("Condition"), *map(len, listed))
    columns = {"promised": ".1%", "coverage": ".1%", "mean_size": ".2f", "deferral_rate": ".1%"}
    lines = [f"  {'Condition':<{width}}  Promised  Coverage  Set size  Deferred"]
    for name in listed:
        found = version.build["diagnostics"]["conditions"][name]
        cells = ["-" if found[key] is None else format(found[key], spec) for key, spec in columns.items()]
        lines.append(f"  {name:<{width}}" + "".join(f"{cell:>10}" for cell in cells))
    if len(listed) < len(names):
        lines.append(f"  These are {len(listed)} of the {len(names):,} conditions. The admin lists them all.")
    return lines


def _first_few(sentences: list[str]) -> list[str]:
    if len(sentences) <= MOST_CONDITIONS:
        return sentences
    return [*sentences[:FEW], f"The admin lists {len(sentences) - FEW:,} more."]


def _inputs(build: dict) -> list[str]:
    counts = build["class_counts"]
    if len(counts) > LISTED_CLASSES:
        counts = sorted(counts, key=lambda pair: pair[1])[:LISTED_CLASSES]
    classes = ", ".join(f"{name} ({count:,})" for name, count in counts)
    which = "Classes" if len(counts) == len(build["classes"]) else "The smallest classes (the admin lists them all)"
    notes = build["input_notes"]
    if not notes:
        return [f"{which}: {classes}.", "Every file, row and column was used."]
    return [f"{which}: {classes}.", "Not used as given:", *(f"  - {note}" for note in notes)]


def _duplicates(groups: list[dict]) -> list[str]:
    lines = []
    for outcome, count in Counter(group["outcome"] for group in groups).items():
        listed = [" = ".join(group["ids"]) for group in groups if group["outcome"] == outcome][:LISTED_DUPLICATES]
        more = "; the admin lists the rest" if count > len(listed) else ""
        lines.append(f"Identical items, {outcome} ({count}): {'; '.join(listed)}{more}.")
    return lines
