"""What a build found, in a few lines."""

from collections import Counter

from studyapp.models import Version

LISTED_DUPLICATES = 5
LISTED_CLASSES = 200


def build_summary(version: Version) -> str:
    build, diagnostics = version.build, version.build["diagnostics"]
    splits = ", ".join(f"{count:,} {name}" for name, count in build["splits"].items() if count)
    width = max(len("Condition"), *map(len, diagnostics["conditions"]))
    lines = [
        f"Built {version}: {len(build['classes']):,} classes; {splits} items.",
        *_inputs(build),
        "",
        f"The model is right on {diagnostics['top1_accuracy']:.1%} of the study's items.",
        "",
        f"  {'Condition':<{width}}  Promised  Coverage  Set size  Deferred",
    ]
    for name in version.conditions.values_list("name", flat=True):
        found = diagnostics["conditions"][name]
        cells = [("promised", ".1%"), ("coverage", ".1%"), ("mean_size", ".2f"), ("deferral_rate", ".1%")]
        lines.append(
            f"  {name:<{width}}"
            + "".join(f"{'-' if found[key] is None else format(found[key], spec):>10}" for key, spec in cells)
        )
    if checks := diagnostics.get("checks"):
        lines += ["", *checks]
    notes = [*_duplicates(build["duplicates"]), *diagnostics["notes"]]
    notes += version.concerns
    return "\n".join([*lines, "", *(f"Note: {note}" for note in notes)]).rstrip()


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
