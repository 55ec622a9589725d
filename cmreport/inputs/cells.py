"""Arrow columns as labels, numbers or ids. No library guesses a type: what is not a number stays text.

Arrow imports pandas to convert any Python value, which costs more than a small report's whole analysis,
so the usual path converts none.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.spelling import canonical, tidy
from cmreport.stats.base import Array

LIST_SEPARATOR = "\x1f"
"""Joins the items of a cell that holds a real list, as in JSON or Parquet."""

UNREAD = "\ufdd0"
"""Starts the spelling of a cell from which a rule took nothing. The cell's own text follows, for messages."""

MANY_CLASSES = 50
"""From so many classes on, single-precision scores stay so, since a wider copy would double the memory."""
NUMBERS_AS_TEXT: dict[str, Any] = {
    "parse_int": str,
    "parse_float": str,
    "parse_constant": lambda name: None if name == "NaN" else name,
}
"""Options that make `json` keep numbers as they are spelt. Python writes a missing number as NaN."""

NumberRole = Literal["score", "raw_score", "quantity"]
"""A probability or logit; a score on any scale; a weight or a column to be binned."""

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_ITEM = r"""'[^']*'|"[^"]*"|-?\d+(?:\.\d*)?"""
_PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:[\s,]+|(?=\])))*\]")
_BRACKETED = re.compile(r"\[([^][]*)\]")
_MAYBE_THOUSANDS_COMMA = r"^[+-]?[1-9]\d{0,2},\d{3}$"
MAYBE_THOUSANDS_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_DECIMAL_COMMA = r"^[+-]?\d+,\d+$"
_FIRST_ROWS = 2**14
"""So many rows usually show every spelling of a label, which spares a look at the rest."""


class CodedText(NamedTuple):
    """A column as codes into its distinct spellings. An empty cell is the spelling ''."""

    codes: Array
    spellings: list[str]

    def by_row(self, values: Sequence[Any], kind: Any) -> Array:
        """Each row's value, given one for each spelling."""
        table = np.array(values, kind)
        if table.itemsize > 1 or self.codes.itemsize > 1:
            return table[self.codes]
        # NumPy would first widen the codes, which takes three times as long as the look-up.
        return np.frombuffer(bytearray(self.codes).translate(table.tobytes().ljust(256)[:256]), kind)

    def among(self, wanted: Collection[str]) -> Array:
        """Which rows have one of these spellings."""
        is_wanted = [spelling in wanted for spelling in self.spellings]
        if len(set(is_wanted)) == 1:
            return np.full(len(self.codes), is_wanted[0])
        return self.codes == is_wanted.index(True) if sum(is_wanted) == 1 else self.by_row(is_wanted, bool)

    def take(self, rows: Array) -> "CodedText":
        return CodedText(self.codes[rows], self.spellings)

    def seen(self, rows: Array | None = None) -> list[str]:
        """The spellings that occur in these rows."""
        used = np.zeros(len(self.spellings), bool)
        codes = self.codes if rows is None else self.codes[rows]
        used[codes[:_FIRST_ROWS]] = True
        if not used.all():
            used[codes[_FIRST_ROWS:]] = True
        return [self.spellings[code] for code in np.flatnonzero(used)]

    def respelled(self, change: Callable[[str], str]) -> "CodedText":
        """With each spelling changed. Those that become equal share a code."""
        code_of: dict[str, int] = {}
        codes = [code_of.setdefault(change(spelling), len(code_of)) for spelling in self.spellings]
        return CodedText(self.by_row(codes, code_type(len(code_of))), list(code_of))


def is_listed(spelling: str, spellings: Collection[str]) -> bool:
    """Whether a cell is among `missing_values`. Letter case counts, since `None` and `none` may differ."""
    return bool(spellings) and canonical(spelling) in map(canonical, spellings)


def is_missing(spelling: str, missing_values: Collection[str]) -> bool:
    return not spelling.strip() or spelling.startswith(UNREAD) or is_listed(spelling, missing_values)


def split_labels(cell: str, separator: str | None) -> list[str]:
    """The labels that a cell lists. It may also be a list as Python, NumPy or JSON prints one."""
    cell = tidy(cell)
    if _PRINTED_LIST.fullmatch(cell):
        pieces = [piece.strip("'\"") for piece in re.findall(_ITEM, cell)]
    else:
        inside = _BRACKETED.fullmatch(cell)
        text = inside[1] if inside and separator and separator in cell else cell
        pieces = text.replace(separator or LIST_SEPARATOR, LIST_SEPARATOR).split(LIST_SEPARATOR)
    return [label for piece in pieces if (label := tidy(piece))]


def shows_decimal_comma(cell: str) -> bool:
    """Whether a cell is a number whose comma cannot be a thousands separator."""
    text = cell.strip()
    return bool(re.match(_DECIMAL_COMMA, text, re.ASCII)) and not re.match(_MAYBE_THOUSANDS_COMMA, text)


def code_type(size: int) -> Any:
    """The smallest signed integer type that can number so many things."""
    return np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32


def to_numpy(array: Any) -> Array:
    """For numbers or booleans without nulls."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    kind = np.dtype(str(array.type).replace("float", "float32").replace("double", "float64"))
    content = array.buffers()[1] or b""
    values = np.frombuffer(content, kind, len(content) // kind.itemsize)[array.offset :][: len(array)]
    values.flags.writeable = False
    return values


def from_numpy(values: Array) -> Any:
    """For numbers in one dimension. `pa.array` would import pandas."""
    content = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, content])


def is_list_type(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def offsets_of(strings: Any) -> Array:
    """Where each value of an Arrow array of text starts in its buffer, and where the last one ends."""
    if not len(strings):  # It may then have no buffers.
        return np.zeros(1, np.int32)
    kind = np.dtype(np.int64 if strings.type == pa.large_string() else np.int32)
    return np.frombuffer(strings.buffers()[1], kind, len(strings) + 1, kind.itemsize * strings.offset)


def bytes_of(strings: Any) -> Array:
    """All the values of an Arrow array of text, end to end. One look at these spares one at each value."""
    offsets = offsets_of(strings)
    return np.frombuffer(strings.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def common_width(strings: Any) -> int | None:
    """The number of bytes in each value, if all have the same."""
    lengths = np.diff(offsets_of(strings))
    return int(lengths[0]) if len(lengths) and lengths.min() == lengths.max() else None


def as_dictionary(strings: Any) -> Any:
    """Arrow's `dictionary_encode` for text without nulls, but with no hashing for labels such as 0 and 1."""
    if common_width(strings) != 1:
        return strings.dictionary_encode()
    values = bytes_of(strings)
    content, possible = values.tobytes(), range(values.min(), int(values.max()) + 1)
    seen = bytes(sorted((each for each in possible if each in content), key=content.find))
    codes = np.frombuffer(content.translate(bytes.maketrans(seen, bytes(range(len(seen))))), np.int8)
    spellings = from_numpy(np.frombuffer(seen, np.uint8)).view(pa.binary(1)).cast(pa.string())
    return pa.DictionaryArray.from_arrays(from_numpy(codes), spellings, safe=False)


def with_items(lists: Any, items: Any) -> Any:
    """Lists of the same lengths, with other items."""
    offsets = np.append(0, np.cumsum(to_numpy(pc.list_value_length(lists).fill_null(0)), dtype=np.int64))
    return pa.LargeListArray.from_arrays(from_numpy(offsets), items, mask=lists.is_null())


def as_strings(array: Any) -> Any:
    """Any column as Arrow text. A missing value is '', and a list is joined by LIST_SEPARATOR."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return as_strings(array.dictionary_decode())
    if is_list_type(kind):
        items = as_strings(array.flatten())
        array = pc.binary_join(with_items(array, items), pa.scalar(LIST_SEPARATOR, items.type))
    elif pa.types.is_floating(kind):
        array = _float_strings(array)
    if array.type != pa.large_string():  # Which may hold over 2 GiB.
        array = array.cast(pa.large_string() if array.type == pa.large_binary() else pa.string())
    return array.fill_null("") if array.null_count else array


def _float_strings(array: Any) -> Any:
    """Whole numbers in full, which Arrow would give an exponent from eleven digits on. NaN is missing."""
    doubles = array.cast(pa.float64())
    is_whole = pc.and_(pc.equal(doubles, pc.floor(doubles)), pc.less(pc.abs(doubles), 1e17))
    wholes = pc.if_else(is_whole, doubles, None).cast(pa.int64()).cast(pa.string())
    return pc.if_else(pc.is_nan(doubles), None, pc.coalesce(wholes, array.cast(pa.string())))


def decimal_text(number: Decimal) -> str:
    """Without the zeros that pad a decimal to its scale, or the exponent of `0E-10`. NaN is missing."""
    text = "" if number.is_nan() else f"{number:f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def as_text(array: Any) -> CodedText:
    kind = array.type
    if not (pa.types.is_dictionary(kind) or pa.types.is_integer(kind) or pa.types.is_float64(kind)):
        array = as_strings(array)
    encoded = array if pa.types.is_dictionary(kind) else array.dictionary_encode()
    spellings, indices = as_strings(encoded.dictionary).to_pylist(), encoded.indices
    if indices.null_count:
        spellings, indices = [*spellings, ""], indices.cast(pa.int32()).fill_null(len(spellings))
    return CodedText(to_numpy(indices).astype(code_type(len(spellings))), spellings)


def as_other_column(array: Any) -> Any:
    """For slices and examples: numbers and booleans as typed, durations as seconds, and all else as text."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.null_count == len(array):
        return pa.nulls(len(array), pa.large_string())
    if pa.types.is_duration(array.type):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[array.type.unit])
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or pa.types.is_boolean(array.type):
        return array
    return pc.replace_substring(as_strings(array), LIST_SEPARATOR, ", ").cast(pa.large_string())


def as_ids(array: Any) -> Any:
    """Ids keep their letter case and leading zeros, but not the `.0` or `.000` of a float or a decimal."""
    ids = as_strings(array)
    content = bytes_of(ids).tobytes()
    if not content.isascii() or np.frombuffer(content, np.uint8).min(initial=255) <= ord(" "):
        ids = pc.utf8_trim_whitespace(ids)
    if (b"." in content and b".0" in content) or (b"E" in content and b"0E-" in content):
        signs = pc.ends_with(ids, ".0"), pc.match_substring(ids, ".00"), pc.starts_with(ids, "0E-")
        if any(pc.any(sign).as_py() for sign in signs):
            ids = pc.replace_substring_regex(ids, r"^(?:(-?\d+)\.0+|(0)E-\d+)$", r"\1\2")
    if not content.isascii():
        ids = pc.utf8_normalize(ids, "NFC")
    return ids.cast(pa.large_string())


def as_numbers(
    array: Any,
    missing: Collection[str] = (),
    role: NumberRole = "score",
    has_decimal_commas: bool = False,
    keeps_precision: bool = False,
) -> Array:
    """Floats, with NaN for a missing value, and infinity for anything that is not a finite number.

    An ambiguous number is infinity too. In a column whose values can reach thousands, `1,250` is ambiguous
    unless the file has decimal commas, and `1.250` is ambiguous if the column has them.
    """
    kind, is_score = array.type, role != "quantity"
    if is_score:  # The label 0 may mean "not labelled", but a score of 0 is a score.
        missing = [each for each in missing if not (re.match(_NUMBER, each) and 0 <= float(each) <= 1)]
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        keeps_precision &= pa.types.is_float32(kind)
        doubles = array if keeps_precision else array.cast(pa.float64(), safe=False)
        numbers = to_numpy(doubles.fill_null(np.nan) if doubles.null_count else doubles)
        if pa.types.is_float32(kind) and not keeps_precision:
            numbers = _as_printed(numbers)
    else:
        numbers = _parse_numbers(as_strings(array), missing, role, has_decimal_commas)
    codes = [float(spelling) for spelling in missing if re.match(_NUMBER, spelling)]
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def _as_printed(widened: Array) -> Array:
    """Single-precision values as the decimals that they print as, so that 0.7 meets a threshold of 0.7."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(5 - np.floor(np.log10(np.abs(widened))), 0, 22)
        rounded = np.rint(widened * scale) / scale
        return np.where(rounded.astype(np.float32) == widened, rounded, widened)


def _parse_numbers(
    strings: Any, missing: Collection[str], role: NumberRole, has_decimal_commas: bool
) -> Array:
    is_score, is_probability = role != "quantity", role == "score"
    with suppress(pa.ArrowInvalid):
        numbers = to_numpy(strings.cast(pa.float64()))
        if np.isfinite(numbers).all():
            return numbers
    strings = pc.utf8_trim_whitespace(strings)
    is_absent = to_numpy(pc.is_in(strings, pa.array(["", *missing])))
    plain = pc.replace_substring(pc.replace_substring(strings, ",", "."), "−", "-")
    if is_score:
        plain = pc.replace_substring_regex(plain, r"[\s\p{Zs}]*%$", "e-2")
    is_number = pc.match_substring_regex(plain, _NUMBER)
    if not is_probability and pc.any(pc.match_substring_regex(strings, _DECIMAL_COMMA)).as_py():
        is_number = pc.and_not(is_number, pc.match_substring_regex(strings, MAYBE_THOUSANDS_POINT))
    if not (is_probability or has_decimal_commas):
        is_number = pc.and_not(is_number, pc.match_substring_regex(strings, _MAYBE_THOUSANDS_COMMA))
    return np.where(is_absent, np.nan, to_numpy(pc.if_else(is_number, plain, "inf").cast(pa.float64())))


def blank_cells(array: Any) -> Array | None:
    """Which cells are empty, or None when none is."""
    if pa.types.is_dictionary(array.type):
        if not array.null_count and blank_cells(array.dictionary) is None:
            return None
        array = array.dictionary_decode()
    if array.type in (pa.string(), pa.large_string()):
        blank = to_numpy(pc.binary_length(pc.utf8_trim_whitespace(as_strings(array)))) == 0
    else:
        blank = to_numpy(pc.is_null(array, nan_is_null=True))
    return blank if blank.any() else None
