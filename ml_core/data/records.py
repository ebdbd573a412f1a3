"""The cells of a table in JSON, JSON Lines or Parquet, whose values have types of their own."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ml_core.data.dialects import Expected, Header
from ml_core.data.input_files import InputFile, form_of
from ml_core.data.texts import clean, open_text
from ml_core.errors import InputError

FORMS = (".json", ".jsonl", ".ndjson", ".parquet")
MAX_CELLS = 1_000_000_000


def read_records(file: InputFile, expected: Expected, *, compact: bool) -> tuple[Header, pd.DataFrame]:
    """The header, and the cells by position, with rows numbered from 1. Images that a table holds stay bytes."""
    is_parquet = form_of(file.path) == ".parquet"
    try:
        values = _from_parquet(file.path) if is_parquet else _from_json(file.path)
        header = expected.header(clean(str(name)) for name in values.columns)
        columns = {
            at: _cells(values.iloc[:, at], as_text=expected.is_text(name)) for at, name in enumerate(header.names)
        }
    except InputError:
        raise
    except (OSError, ValueError, RecursionError, pa.ArrowException) as error:
        form = "Parquet" if is_parquet else "JSON that holds a list of records, one for each row"
        raise InputError(f"{file.name}: cannot be read as {form} ({str(error)[:200]}). Save it again.") from None
    rows = pd.DataFrame(columns)
    rows.index = pd.RangeIndex(1, len(rows) + 1)
    return header, rows.astype("category") if compact else rows


def _from_json(path: Path) -> pd.DataFrame:
    with open_text(path) as content:
        document = content.read()
    values: Any = list(_json_values(document))
    if not values:
        raise InputError(f"{path.name}: is empty. It needs a record for each row.")
    if len(values) == 1 and (form_of(path) == ".json" or isinstance(values[0], list)):  # suffixes are used loosely
        values = values[0]
    if isinstance(values, dict):
        wrapped = [value for value in values.values() if value and _is_records(value)]
        if len(wrapped) == 1:  # as in {"version": 1, "data": [...]}
            values = wrapped[0]
    if not _is_records(values) and not _is_columns(values):
        raise ValueError("it holds something else")
    return pd.DataFrame(values, dtype=object)


def _is_records(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(record, dict) for record in values)


def _is_columns(values: Any) -> bool:
    if not isinstance(values, dict) or len(values) < 2:
        return False
    return all(isinstance(column, list | dict) for column in values.values())


def _json_values(document: str) -> Iterator[Any]:
    """One after another, so that an error names its line in the whole file."""
    decoder, at = json.JSONDecoder(), 0
    while at < len(document):
        if document[at].isspace():
            at += 1
        else:
            value, at = decoder.raw_decode(document, at)
            yield value


def _from_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    about = parquet.read_metadata(path)
    if about.num_rows * about.num_columns > MAX_CELLS:
        raise InputError(f"{path.name}: has over {MAX_CELLS:,} cells. Use fewer.")
    values = pd.read_parquet(path, dtype_backend="pyarrow")
    if values.index.names != [None] or not pd.api.types.is_integer_dtype(values.index):
        values = values.reset_index(names=[name or "" for name in values.index.names], allow_duplicates=True)
    # Hugging Face stores a label as its position in a list of names, and that list beside the table.
    features = json.loads((about.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    for name, feature in features.items():
        if name in values and "names" in feature:
            values[name] = values[name].astype(object).map(dict(enumerate(feature["names"])))
    return values


def _cells(values: pd.Series, *, as_text: bool) -> pd.Series:
    if not as_text and not values.isna().any():
        numbers = values.infer_objects()
        if pd.api.types.is_numeric_dtype(numbers):
            return pd.Series(numbers.to_numpy(), values.index)
    cells = [_cell(value) for value in values.tolist()]
    holds_images = any(isinstance(cell, bytes) for cell in cells)
    return pd.Series(cells, values.index, dtype=object if holds_images else str)


def _cell(value: Any) -> str | bytes:
    match value:
        case str():
            return clean(value)
        case bytes():
            return value
        case {"bytes": bytes() | None, "path": str() | None}:  # Hugging Face's image
            return value["bytes"] or value["path"] or ""
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case float() if value.is_integer():  # one blank turns a column of whole numbers into floats
            return str(int(value))
    return "" if pd.isna(value) else str(value)
