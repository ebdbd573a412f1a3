"""Writing the report: one page that stands alone, and beside it LaTeX tables, PDF figures and CSV."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from django.template.loader import render_to_string

from ml_core.writing import escape_latex, latex_table, write_csv
from studyapp.reporting.report import sheets
from studyapp.reporting.report.content import prose
from studyapp.reporting.report.content.elements import Element, Figure, ReportSection, ReportTable
from studyapp.reporting.report.content.wording import sentences
from studyapp.reporting.report.results import Results

LATEX_MARK = "% Written by Setwise. Needs the packages booktabs and graphicx.\n"
LATEX_ROWS = 36  # a float cannot break across pages
PDF_MARK = b"/Creator (Setwise)"


def write(results: Results, sections: Sequence[ReportSection], out: Path) -> None:
    page, tables = _page(results, sections), sheets.sheets(results)
    headlines = [f"{headline}." for headline, _ in prose.notices(results)]
    for folder in ("tables", "figures"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    _remove_earlier_report(out)
    for name, table in tables.items():
        write_csv(table, out / f"{name}.csv")
    for element in (element for section in sections for element in section.elements):
        if isinstance(element, ReportTable) and element.text_columns < len(element.header):
            (out / "tables" / f"{element.name}.tex").write_text(_latex(element, headlines), encoding="utf-8")
        elif isinstance(element, Figure):
            for panel in element.panels:
                (out / "figures" / f"{panel.name}.pdf").write_bytes(panel.pdf)
    method = [*headlines, *(element for each in sections if each.title == "Method" for element in each.elements)]
    paragraphs = "\n\n".join(escape_latex(paragraph) for element in method for paragraph in _paragraphs(element))
    (out / "tables" / "method.tex").write_text(f"{LATEX_MARK}{paragraphs}\n", encoding="utf-8")
    (out / "report.html").write_text(page, encoding="utf-8")


def _paragraphs(element: Element) -> list[str]:
    """The method's tables hold whole sentences, which a paper's columns are too narrow for."""
    if isinstance(element, ReportTable):
        rows = [
            f"{first}: {sentences(*(cell.removesuffix('.') + '.' for cell in rest if cell))}"
            for first, *rest in element.rows
        ]
        return [sentences(f"{element.title}.", element.note), *rows]
    return [element] if isinstance(element, str) else []


def _latex(table: ReportTable, headlines: Sequence[str]) -> str:
    floats = []
    for start in range(0, len(table.rows), LATEX_ROWS):
        part = replace(table, rows=table.rows[start : start + LATEX_ROWS])
        caption = sentences(f"{table.title}, continued." if start else f"{table.title}.", *headlines, table.note)
        grid = pd.DataFrame(part.grouped_rows(), columns=table.header)
        figures = len(table.header) - table.text_columns
        floats.append(latex_table(grid, caption, label="" if start else table.name, figures=figures))
    return LATEX_MARK + "\n".join(floats)


def _remove_earlier_report(out: Path) -> None:
    """A pilot's table left among the real ones could end up in a paper. The researcher's own files stay."""
    for path in out.glob("tables/*.tex"):
        if path.read_bytes().startswith(LATEX_MARK.strip().encode()):
            path.unlink()
    for path in out.glob("figures/*.pdf"):
        if PDF_MARK in path.read_bytes():
            path.unlink()
    (out / "comparisons_without_exclusions.csv").unlink(missing_ok=True)


def _page(results: Results, sections: Sequence[ReportSection]) -> str:
    counts: Counter[str] = Counter()

    def numbered(element: Any) -> dict[str, Any]:
        kind = getattr(element, "kind", "text")
        counts[kind] += 1
        return {"kind": kind, "number": counts[kind], "element": element}

    context = {
        "title": results.about.name if results.about else results.source,
        "about": results.about,
        "release": version("setwise"),
        "simulated": results.simulated,
        "notices": prose.notices(results),
        "sections": [
            {"title": each.title, "parts": [numbered(element) for element in each.elements]} for each in sections
        ],
    }
    return render_to_string("studyapp/report/report.html", context)
