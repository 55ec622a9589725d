"""The kinds of value that config keys take. Each arrives as text, and is converted only here."""

import codecs
import os
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainSerializer,
    Tag,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic.fields import FieldInfo

from cmreport.config.addresses import VARIABLE, as_shown, is_address, make_address
from cmreport.config.document import is_dataframe
from cmreport.errors import quoted
from cmreport.spelling import tidy
from cmreport.stats.metrics.declaration import Metric
from cmreport.stats.metrics.registry import CASES, FAMILY_EXAMPLES, NAMES, WITH_PARAMETER, key_named

LONGEST_LABEL = 1000
MOST_CLASSES = 25_000
MOST_MODELS = 100
DATAFRAME = "<DataFrame>"
"""What stands for a DataFrame where a path would, in messages and in stored results."""
_CATALOGUES = [each.name for each in (files("cmreport") / "templates/locale").iterdir()]
LANGUAGES = sorted({"en", *(name.removesuffix(".po") for name in _CATALOGUES if name.endswith(".po"))})


class Section(BaseModel):
    """A mapping in the config. Each field is a key, and its docstring is that key's documentation."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def known_keys(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def meaning(cls, key: str) -> str:
        return " ".join((cls.known_keys()[key].description or "").split())

    def given(self, key: str) -> bool:
        """Whether the config sets the key, even to its default."""
        return key in self.model_fields_set


def _expand_variables(text: str, info: ValidationInfo) -> str:
    def value_of(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise ValueError(f"the environment variable {match[1]} is unset or empty. Set it before the run.")
        return os.environ[match[1]]

    is_stored = info.context and info.context.get("stored")
    return text if is_stored else VARIABLE.sub(value_of, text)


def _file_or_address(text: str, info: ValidationInfo) -> str:
    expanded = _path(_expand_variables(text, info))
    return make_address(text, expand=expanded != text) if is_address(expanded) else expanded


def _database(text: str, info: ValidationInfo) -> str:
    return make_address(text, is_database=True, expand=_expand_variables(text, info) != text)


def _path(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"{quoted(text)} cannot be a path. Remove the control character.")
    return text


def _unless_null(value: Any) -> Any:
    """`history: null` means no path, as in any YAML. Other values stay text, since `null` can be a label."""
    return None if value in ("null", "Null", "NULL", "~") else value


def own_metrics(info: ValidationInfo) -> Mapping[str, Metric]:
    return (info.context or {}).get("own_metrics", {})


def _metric_key(name: str, info: ValidationInfo) -> str:
    return key_named(name, own_metrics(info))


def _metric_schema(*others: str) -> WithJsonSchema:
    with_parameter = {"type": "string", "pattern": WITH_PARAMETER}
    own = {"type": "string", "description": "Of `measures` or `formulas`."}
    return WithJsonSchema({"anyOf": [{"enum": [*NAMES, *FAMILY_EXAMPLES, *others]}, with_parameter, own]})


def encoding_name(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"{quoted(name)} is not an encoding. Try utf-8, utf-16, cp1252 or latin-1."
        ) from None
    return codecs.lookup(name).name


def _delimiter(text: str) -> str:
    character = {"\\t": "\t", "tab": "\t", "space": " "}.get(text.casefold(), text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError(f"{quoted(text)} cannot separate fields. Give one ASCII character, or `tab`.")
    return character


def _cell_range(text: str) -> str:
    if not re.fullmatch(r"[A-Z]{1,3}[1-9]\d*:[A-Z]{1,3}[1-9]\d*", cells := text.upper().replace("$", "")):
        raise ValueError(f"{quoted(text)} is not a range of cells. Write it like A2:F7.")
    return cells


def _colour(text: str) -> str:
    from tinycss2.color3 import parse_color

    colour = parse_color(text)
    if colour is None or isinstance(colour, str) or colour.alpha != 1:
        raise ValueError(
            f'{quoted(text)} is not a colour. Give a CSS name, or a quoted code such as "#0b5fa5".'
        )
    return "#" + "".join(f"{round(255 * min(max(part, 0), 1)):02x}" for part in colour[:3])


def _language(code: str) -> str:
    if code not in LANGUAGES:
        raise ValueError(f"there is no catalogue for {quoted(code)}. Choose from {', '.join(LANGUAGES)}.")
    return code


def _shape(value: Any) -> str:
    if is_dataframe(value):
        return "<table>"
    if isinstance(value, list):
        return "<list>"
    return "<mapping>" if isinstance(value, dict | BaseModel) else "<scalar>"


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


T = TypeVar("T")
# For a key that takes several shapes, as in `Annotated[Scalar[Label] | Listed[Label], ByShape]`. The value's
# shape picks the member, so that a wrong value gets one message and not one for each.
Scalar = Annotated[T, Tag("<scalar>")]
Listed = Annotated[list[T], Tag("<list>"), Field(min_length=1)]
Mapped = Annotated[T, Tag("<mapping>")]
ByShape = Discriminator(_shape)

_AS_TYPED = WithJsonSchema({"type": ["string", "number", "boolean"]})
Text = Annotated[str, _AS_TYPED]
Spelling = Annotated[str, AfterValidator(tidy), Field(max_length=LONGEST_LABEL), _AS_TYPED]
Label = Annotated[Spelling, Field(min_length=1)]
Title = Annotated[Text, AfterValidator(_expand_variables)]
FilePath = Annotated[str, Field(min_length=1), AfterValidator(_expand_variables), AfterValidator(_path)]
OptionalPath = Annotated[FilePath | None, BeforeValidator(_unless_null)]
GivenTable = Annotated[Any, PlainSerializer(lambda _: DATAFRAME), WithJsonSchema({"not": {}}), Tag("<table>")]
_File = Annotated[str, Field(min_length=1), AfterValidator(_file_or_address), PlainSerializer(as_shown)]
Database = Annotated[str, Field(min_length=1), AfterValidator(_database), PlainSerializer(as_shown)]
Files = Annotated[Scalar[_File] | Listed[_File] | GivenTable, ByShape]
OneOrMoreSpellings = Annotated[Scalar[Spelling] | Listed[Spelling], ByShape]
Real = Annotated[float, Field(allow_inf_nan=False)]
Amount = Annotated[Real, Field(ge=0)]
Fraction = Annotated[Real, Field(gt=0, lt=1)]
Share = Annotated[Real, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=0, le=2**50)]
MetricKey = Annotated[str, AfterValidator(_metric_key), _metric_schema()]
GatedKey = Annotated[
    str,
    AfterValidator(lambda name, info: name if name == CASES.key else _metric_key(name, info)),
    _metric_schema(CASES.key),
]
Encoding = Annotated[str, AfterValidator(encoding_name)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
CellRange = Annotated[str, AfterValidator(_cell_range)]
Colour = Annotated[str, AfterValidator(_colour)]
LanguageCode = Annotated[str, AfterValidator(_language), WithJsonSchema({"enum": LANGUAGES})]
AnyCase = BeforeValidator(lambda value: value.casefold() if isinstance(value, str) else value)
