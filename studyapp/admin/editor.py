"""A study file as a form, and back. The form is drawn from the options themselves, and edits the file in place.

Only what was changed is written, so comments, order and unwritten defaults all survive.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args, get_origin

import tomlkit
from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from tomlkit.exceptions import TOMLKitError

from ml_core.advice import ADVICE
from ml_core.model import model_class
from ml_core.option_problems import problems_in
from ml_core.options import Options
from studyapp.design.conditions import ConditionDesign, Presentation, condition_class
from studyapp.design.definition import Design
from studyapp.design.wording import PLACEHOLDER, Wording

Path = tuple[str | int, ...]


@dataclass
class Input:
    path: Path
    kind: str  # choice, number, lines, text, prose or mixed
    choices: list[str]
    value: str
    default: str
    help: str
    error: str = ""

    @property
    def name(self) -> str:
        return dotted(self.path)

    @property
    def label(self) -> str:
        return str(self.path[-1]).replace("_", " ").capitalize()


@dataclass
class Section:
    """A table of the file or, where it `repeats`, a list of them."""

    path: Path
    title: str
    help: str = ""
    inputs: list[Input] = field(default_factory=list)
    sections: list["Section"] = field(default_factory=list)
    repeats: bool = False
    error: str = ""

    @property
    def name(self) -> str:
        return dotted(self.path)

    @property
    def removable(self) -> bool:
        return bool(self.path) and isinstance(self.path[-1], int)

    @property
    def has_errors(self) -> bool:
        return any(part.error for part in self.parts())

    def parts(self) -> Iterator["Input | Section"]:
        yield self
        yield from self.inputs
        for section in self.sections:
            yield from section.parts()


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


class Editor:
    def __init__(self, source: str) -> None:
        self.document = tomlkit.parse(source)

    @property
    def source(self) -> str:
        return tomlkit.dumps(self.document)

    def form(self) -> Section:
        return _section(Design, self.document.unwrap(), (), "Study")

    def checked_form(self) -> Section:
        """The form, with each of the design's problems beside its input."""
        form = self.form()
        parts = {part.path: part for part in form.parts()}
        try:
            Design.model_validate(self.document.unwrap())
        except ValidationError as error:
            for place, sentence in problems_in(error):
                nearest = next(place[:size] for size in range(len(place), -1, -1) if place[:size] in parts)
                key = f"{dotted(place[len(nearest) :])}: " if nearest != place else ""
                parts[nearest].error = f"{parts[nearest].error}\n{key}{sentence}".strip()
        return form

    def fill(self, posted: Mapping[str, Any]) -> None:
        for entry in self.form().parts():
            text = str(posted.get(entry.name, "")).replace("\r\n", "\n")
            if isinstance(entry, Input) and entry.name in posted and text.strip() != entry.value.strip():
                table, key = self._table(entry.path[:-1]), entry.path[-1]
                if text.strip() or entry.kind == "prose":
                    table[key] = _value(text.strip(), entry.kind)
                else:
                    table.pop(key, None)

    def add(self, name: str, /, **keys: Any) -> None:
        for section in self.form().parts():
            if isinstance(section, Section) and section.repeats and section.name == name:
                table, key = self._table(section.path[:-1]), section.path[-1]
                if table.get(key):
                    table[key].append(keys)
                else:
                    table[key] = [keys]

    def remove(self, name: str) -> None:
        for section in self.form().parts():
            if isinstance(section, Section) and section.removable and section.name == name:
                del self._table(section.path[:-1])[section.path[-1]]
                return

    def _table(self, path: Path) -> Any:
        table: Any = self.document
        for key in path:
            if isinstance(key, str) and key not in table:
                table[key] = {}
            table = table[key]
        return table


def _section(options: type[Options], values: Any, path: Path, title: str, help_text: str = "") -> Section:
    section, values = Section(path, title, help_text), values if isinstance(values, dict) else {}
    for key, about in _fields(options):
        here, heading, value = (*path, key), key.replace("_", " ").capitalize(), values.get(key)
        if _is_options(about.annotation):
            table: Any = model_class(value) if here == ("model",) else about.annotation
            section.sections.append(_section(table, value, here, heading, about.description or ""))
        elif key == "conditions" or (
            get_origin(about.annotation) is list and _is_options(get_args(about.annotation)[0])
        ):
            members = [
                _member(about, member, (*here, at))
                for at, member in enumerate(value if isinstance(value, list) else [])
            ]
            section.sections.append(Section(here, heading, about.description or "", sections=members, repeats=True))
        else:
            section.inputs.append(_input(options, key, value, here))
    return section


def _fields(options: type[Options]) -> list[tuple[str, FieldInfo]]:
    """A condition has its name first and its presentation last. Its kind of advice is fixed, and is its title."""
    fields = options.model_fields
    if not issubclass(options, ConditionDesign):
        return list(fields.items())
    own = [key for key in fields if key not in (*Presentation.model_fields, "advice")]
    presentation = [key for key in Presentation.model_fields if key != "name" and options.shows_labels]
    return [(key, fields[key]) for key in ["name", *own, *presentation]]


def _member(about: FieldInfo, values: Any, path: Path) -> Section:
    if path[0] != "conditions":
        return _section(get_args(about.annotation)[0], values, path, f"Number {int(path[-1]) + 1}")
    advice = str(values.get("advice")) if isinstance(values, dict) else ""
    if advice not in ADVICE:
        return Section(path, "Unknown advice")
    return _section(condition_class(advice), values, path, f"Advice: {advice}", ADVICE[advice].__doc__ or "")


def _is_options(annotation: Any) -> bool:
    return get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Options)


def _input(options: type[Options], key: str, value: Any, path: Path) -> Input:
    about = options.model_fields[key]
    kind, choices = _kind(options, key)
    default = "" if about.is_required() else _text(about.default, kind)
    help_text = about.description or ""
    if options is Wording and key != "language":  # a text is easier to change than to write, so it is filled in
        places = ", ".join(f"{{{name}}}" for name in PLACEHOLDER.findall(default))
        help_text = f"{'Markdown' if Wording.is_markdown(key) else 'Plain text'}{places and f'; may hold {places}'}."
        kind, value = "prose", default if value is None else value
    shown = _text(value, kind)
    return Input(
        path, kind, choices + [shown] * bool(choices and shown and shown not in choices), shown, default, help_text
    )


@cache
def _kind(options: type[Options], key: str) -> tuple[str, list[str]]:
    annotation: Any = options.model_fields[key].annotation
    schema = TypeAdapter(annotation).json_schema()
    forms = [form for form in schema.get("anyOf", [schema]) if form.get("type") != "null"]
    if len(forms) > 1 or forms[0].get("type", "object") == "object":
        return "mixed", []
    if forms[0]["type"] == "boolean" or "enum" in forms[0]:
        return "choice", forms[0].get("enum", ["true", "false"])
    return {"integer": "number", "number": "number", "array": "lines"}.get(forms[0]["type"], "text"), []


def _text(value: Any, kind: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if kind == "lines" and isinstance(value, list):
        return "\n".join(map(str, value))
    if not isinstance(value, bool | list | dict):
        return str(value)
    inline = tomlkit.array()
    inline.append(value)
    return inline[0].as_string() if isinstance(value, list | dict) else str(value).lower()


def _value(text: str, kind: str) -> Any:
    """What cannot be read stays text, for the design's own validation to explain."""
    if kind == "lines":
        return [line.strip() for line in text.splitlines() if line.strip()]
    if kind == "number" or (kind == "choice" and text in ("true", "false")) or (kind == "mixed" and text[0] in "[{"):
        try:
            return tomlkit.value(text)
        except TOMLKitError:
            return text
    return tomlkit.string(text, multiline="\n" in text)
