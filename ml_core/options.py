"""The base of every table in a study or experiment file, and the one way that such files are checked."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from ml_core.errors import InputError, refuse_problems, suggestion
from ml_core.option_problems import Place, explain, locate, problems_in, too_large, written

MAX_NUMBER = 10**9
MAX_SEED = 2**128  # as long as NumPy advises


class Options(BaseModel):
    """A frozen table of settings. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(data)
        except ValidationError as error:
            details = [
                InitErrorDetails(
                    type=PydanticCustomError("options", "{text}", {"text": cls._explain(problem)}),
                    loc=problem["loc"],
                    input=problem["input"],
                )
                for problem in error.errors()
            ]
            raise ValidationError.from_exception_data(error.title, details) from None

    @classmethod
    def _explain(cls, problem: ErrorDetails) -> str:
        match problem["type"]:
            case "extra_forbidden":
                return f"unknown key. {suggestion(str(problem['loc'][-1]), cls.known_keys())}"
            case "string_pattern_mismatch":
                key = next(part for part in reversed(problem["loc"]) if isinstance(part, str))
                return f"{written(problem['input'])} has the wrong form. {cls.model_fields[key].description}"
        return explain(problem)

    @classmethod
    def parse(cls, data: Any, place: object) -> Self:
        """Check `data`, and list all of its problems at once under the name `place`."""
        try:
            options = cls.model_validate(data)
        except ValidationError as error:
            refuse_problems(place, [locate(where) + sentence for where, sentence in problems_in(error)])
            raise
        refuse_problems(place, list(_huge_numbers(options.model_dump(), ())))
        return options

    def files(self) -> Iterator[str]:
        """The files that these options name, as they were written. A table that names one overrides this."""
        for _, value in self:
            children = list(value.values()) if isinstance(value, dict) else value
            for child in children if isinstance(children, list | tuple) else [children]:
                if isinstance(child, Options):
                    yield from child.files()


def _huge_numbers(value: Any, place: Place) -> Iterator[str]:
    """A key with no limit of its own would overflow somewhere in NumPy, torch or the database."""
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _huge_numbers(inner, (*place, key))
    elif isinstance(value, int | float):
        limit = MAX_SEED if {"seed", "seeds"} & set(place) else MAX_NUMBER
        if abs(value) > limit:
            yield locate(place) + too_large(value)


def read_text(path: Path) -> str:
    with reading_text(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def reading_text(path: Path) -> Iterator[None]:
    """Explain what goes wrong as the block reads `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name}: is not UTF-8 text. Save it as UTF-8 (in Excel, as CSV UTF-8 or .xlsx)."
        ) from None


def parse_toml(text: str, place: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{place}: is not valid TOML: {error}. Put text in straight quotes, and write paths with / not \\."
        ) from None
    except ValueError:  # Python refuses to read over 4,300 digits
        raise InputError(f"{place}: a number has thousands of digits. Use a smaller one.") from None
    except RecursionError:
        raise InputError(f"{place}: its brackets are nested too deeply. Remove some.") from None
