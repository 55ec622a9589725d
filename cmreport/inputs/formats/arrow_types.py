"""Arrow's many types, reduced to the few that all its kernels take: numbers, text, lists and records."""

from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmreport.inputs.cells import decimal_text, is_list_type, to_numpy, with_items
from cmreport.stats.base import Array


def plain(array: Any) -> Any:
    """The same values. A type that has no plain form, such as a union, stays as it is."""
    if isinstance(array, pa.ChunkedArray):
        chunks = [plain(each) for each in array.chunks or [pa.nulls(0, array.type)]]
        if len(chunks) > 1 and chunks[0].type == pa.string():  # Together they may pass 2 GiB.
            chunks = [each.cast(pa.large_string()) for each in chunks]
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _from_extension(array)
    if types.is_dictionary(kind):
        values = plain(array.dictionary)
        if values is array.dictionary or types.is_string(array.dictionary.type):
            return array
        return values.take(array.indices)
    if types.is_run_end_encoded(kind):
        runs = np.searchsorted(to_numpy(array.run_ends), array.offset + np.arange(len(array)), "right")
        return plain(array.values).take(runs)
    if types.is_string_view(kind) or types.is_binary_view(kind):
        return array.cast(pa.large_string() if types.is_string_view(kind) else pa.large_binary())
    if types.is_decimal(kind):
        return _from_decimals(array)
    if types.is_float16(kind):
        return pa.array(
            printed_halves(to_numpy(array.view(pa.uint16()).fill_null(0))), mask=to_numpy(array.is_null())
        )
    if types.is_struct(kind) and kind.num_fields:
        children = list(map(plain, array.flatten()))
        return pa.StructArray.from_arrays(children, [each.name for each in kind], mask=array.is_null())
    is_view = types.is_list_view(kind) or types.is_large_list_view(kind)
    if is_view or is_list_type(kind):
        items = array.flatten()
        return array if (changed := plain(items)) is items and not is_view else with_items(array, changed)
    return array


def _from_extension(array: Any) -> Any:
    name = array.type.extension_name
    if name == "arrow.uuid":
        return pa.array([each and str(UUID(bytes=each)) for each in array.storage.to_pylist()], pa.string())
    if name.startswith("pandas."):  # A period is stored as a number, and an interval as a record.
        codes, values = array.type.to_pandas_dtype().__from_arrow__(array).factorize()
        return pa.array(list(map(str, values)), pa.string()).take(pa.array(codes, mask=codes < 0))
    return array.storage.cast(pa.bool_()) if name == "arrow.bool8" else plain(array.storage)


def _from_decimals(array: Any) -> Any:
    """Decimals as text, spelled as `decimal_text` spells them."""
    strings = array.cast(pa.string())
    has_exponent = pc.match_substring(strings, "E").fill_null(False)
    if has_exponent.true_count:
        codes = strings.filter(has_exponent).dictionary_encode()
        written_out = pa.array([decimal_text(Decimal(each)) for each in codes.dictionary.to_pylist()])
        strings = pc.replace_with_mask(strings, has_exponent, written_out.take(codes.indices))
    return pc.replace_substring_regex(strings, r"\.0*$|(\.\d*[1-9])0+$", r"\1")


def printed_halves(bits: Array) -> Array:
    """Half precision's 0.9 is 0.8999, which misses a threshold of 0.9, so each becomes what it prints as."""
    return _halves_by_bits()[bits]


@cache
def _halves_by_bits() -> Array:
    return np.array(
        [float(str(each)) for each in np.arange(2**16, dtype=np.uint16).view(np.float16)], np.float32
    )
