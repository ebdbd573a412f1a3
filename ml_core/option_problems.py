"""What pydantic finds wrong with a study file, in the words of someone who writes TOML and not Python."""

import json
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

Place = tuple[int | str, ...]

MAX_SHOWN = 60
WANTED = {
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text in quotes",
    "list": "a list in [brackets]",
    "tuple": "a list in [brackets]",
    "dict": "a table of keys",
    "model": "a table of keys",
}


def problems_in(error: ValidationError) -> list[tuple[Place, str]]:
    """Each problem's place in the file, and a sentence."""
    found = error.errors()
    holders = {problem["loc"][:-1] for problem in found if problem["loc"]}
    # A list whose only entry is refused is also reported as too short.
    return [
        (problem["loc"], explain(problem))
        for problem in found
        if not (problem["loc"] in holders and problem["msg"].startswith("needs at least"))
    ]


def explain(problem: ErrorDetails) -> str:
    kind, value, limits = problem["type"], problem["input"], problem.get("ctx", {})
    match kind:
        case "options":
            return problem["msg"]
        case "value_error":
            return problem["msg"].removeprefix("Value error, ")
        case "missing":
            return "this key is required. Add it."
        case "string_too_short" if not value.strip():
            return "is blank. Fill it in."
        case "string_too_long":
            return f"has {len(value):,} characters, and the limit is {limits['max_length']:,}."
        case "too_short":
            return f"needs at least {limits['min_length']} in its list."
        case "too_long":
            return f"has {len(value):,} in its list, and the limit is {limits['max_length']:,}."
        case "int_parsing_size" | "float_type" if type(value) in (int, float):
            return too_large(value)
        case "decimal_max_places":
            return f"should have at most {limits['decimal_places']} decimals, not {written(value)}."
        case "decimal_max_digits" | "decimal_whole_digits":
            return too_large(value)
    if kind.endswith(("_type", "_parsing", "_from_float", "_number")) and (wanted := WANTED.get(kind.split("_")[0])):
        return f"should be {wanted}, not {written(value)}."
    rule = problem["msg"].removeprefix("Input ").removeprefix("String ").replace("'", '"')
    return f"{rule}, not {written(value)}."


def too_large(number: object) -> str:
    return f"{written(number)} is too large. Use a smaller number."


def written(value: Any) -> str:
    """As the file has it, cut short."""
    if isinstance(value, dict):
        return "a table"
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, str | bool | list) else str(value)
    text = text.encode(errors="backslashreplace").decode()  # JSON can carry half of a character
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}..."


def locate(place: Place) -> str:
    """("conditions", 1, "alpha") reads "conditions[2].alpha: ", counting from 1 as people do."""
    text = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    return f"{text.removeprefix('.')}: " if text else ""
