"""The report and the preregistration. Both are made from exported files, so this package touches no table."""

from collections.abc import Sequence
from pathlib import Path

from ml_core.progress import Progress, silent
from studyapp.reporting.report.preregistration import write_preregistration

__all__ = ["write_preregistration", "write_report"]


def write_report(
    trials_csv: Path,
    out: Path,
    *,
    split_by: Sequence[str] = (),
    simulated: bool = False,
    slides: bool = False,
    progress: Progress = silent,
) -> None:
    """Write report.html, CSV files, tables/*.tex and figures/*.pdf into `out`.

    participants.csv, surveys.csv and study.json are read from beside `trials_csv` where they exist. `simulated` marks
    files that do not say so themselves. Nothing is written unless the whole analysis succeeds.
    """
    # A preregistration is written in the web process, which has no other need of matplotlib.
    from studyapp.reporting.report import files, outline, results

    found = results.analyse(trials_csv, split_by=split_by, simulated=simulated, slides=slides, progress=progress)
    progress("Drawing the figures", 0)
    sections = outline.sections(found)
    progress("Writing the report", 0)
    files.write(found, sections, out)
