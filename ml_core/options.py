"""The base of every table in a study or experiment file, and the one way that such files are checked."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from ml_core.errors import InputError, refuse_problems, suggestion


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
            case "options":
                return problem["msg"]
            case "value_error":
                return problem["msg"].removeprefix("Value error, ")
            case "extra_forbidden":
                return f"unknown key. {suggestion(str(problem['loc'][-1]), cls.known_keys())}"
            case "missing":
                return "this key is required. Add it."
            case "string_pattern_mismatch":
                return (
                    f"{problem['input']!r} has the wrong form. {cls.model_fields[str(problem['loc'][-1])].description}"
                )
            case "model_type":
                return f"should be a table of keys, not {problem['input']!r}."
        return f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r}."

    @classmethod
    def parse(cls, data: Any, place: object) -> Self:
        """Check `data`, and list all of its problems at once under the name `place`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            refuse_problems(place, [_locate(problem["loc"]) + problem["msg"] for problem in error.errors()])
            raise

    def files(self) -> Iterator[str]:
        """The files that these options name, as they were written. A table that names one overrides this."""
        for _, value in self:
            for child in value if isinstance(value, list | tuple) else [value]:
                if isinstance(child, Options):
                    yield from child.files()


def _locate(path: tuple[int | str, ...]) -> str:
    """("conditions", 1, "alpha") reads "conditions[2].alpha: ", counting from 1 as people do."""
    text = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path)
    return f"{text.removeprefix('.')}: " if text else ""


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
