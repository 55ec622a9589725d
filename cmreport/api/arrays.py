"""Lists, arrays, tensors and pandas or Polars objects, each as a pandas column or table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cmreport.errors import FaultCode, quoted
from cmreport.tasks.entities import OUTSIDE, TAG

_SEQUENCES = (list, tuple, np.ndarray)


@dataclass(frozen=True)
class Argument:
    """One array that the caller gave."""

    name: str
    """As the caller would write it: `models['forest']`."""
    values: Any
    """A Series, or a DataFrame if there are several values for each case."""
    index: Any = None
    """The index that it came with, if it was a pandas object."""

    @property
    def is_table(self) -> bool:
        return isinstance(self.values, pd.DataFrame)

    @property
    def holds_flags(self) -> bool:
        return self.is_table and bool(self.values.isin([0, 1]).all(axis=None))

    @property
    def holds_lists(self) -> bool:
        return not self.is_table and isinstance(self.values.iloc[0], list)

    @property
    def holds_tags(self) -> bool:
        """Whether each cell is a sentence's tags. Labels such as "B-cell" come with no `O`, and only once."""
        if not self.holds_lists:
            return False
        tags = set(map(str, self.values.explode().dropna().unique()))
        is_repeated = any(len(set(cell)) < len(cell) for cell in self.values if isinstance(cell, list))
        return all(map(TAG.fullmatch, tags - {OUTSIDE})) and (OUTSIDE in tags or is_repeated)


def as_argument(name: str, given: Any) -> Argument:
    index = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
    values = _as_pandas(name, given).reset_index(drop=True)
    if not values.size:
        raise FaultCode.BAD_ARGUMENT.error(f"{name} is empty. Give a value for each case.")
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and values.dtype == object:
        values = _unpacked(name, values)
    return Argument(name, values, index)


def as_data(given: Any) -> Argument:
    """The other columns, which must have names."""
    frame = given.to_pandas() if hasattr(given, "to_pandas") else given
    if isinstance(frame, Mapping) and frame:
        columns = {key: as_argument(f"data[{key!r}]", column) for key, column in frame.items()}
        index = shared_index(list(columns.values()))
        return Argument("data", pd.concat({key: each.values for key, each in columns.items()}, axis=1), index)
    if isinstance(frame, pd.Series) and frame.name is not None:
        frame = frame.to_frame()
    if not isinstance(frame, pd.DataFrame):
        raise FaultCode.BAD_ARGUMENT.error(
            f"data is {_kind(given)}, whose columns have no names. "
            'Give a DataFrame, or a mapping such as {"site": sites}.'
        )
    return Argument("data", frame, frame.index if isinstance(given, pd.Series | pd.DataFrame) else None)


def shared_index(arguments: list[Argument]) -> Any:
    """The pandas index of the arguments that have one. Raises if their lengths or indexes differ."""
    first = arguments[0]
    for other in arguments:
        if len(other.values) != len(first.values):
            raise FaultCode.BAD_ARGUMENT.error(
                f"{other.name} has {len(other.values):,} rows and {first.name} has {len(first.values):,}. "
                "Give each a row for every case, in the same order."
            )
    indexed = [each for each in arguments if each.index is not None]
    for other in indexed[1:]:
        if not other.index.equals(indexed[0].index):
            raise FaultCode.BAD_ARGUMENT.error(
                f"{other.name} and {indexed[0].name} have different indexes, so their rows may be different "
                "cases. Align them with .loc or, if the order is right, give one as .to_numpy()."
            )
    return indexed[0].index if indexed else None


def _as_pandas(name: str, given: Any) -> Any:
    if hasattr(given, "detach"):  # PyTorch. NumPy has no type for its 16-bit floats.
        tensor = given.detach().cpu()
        given = (
            tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
        ).numpy()
    elif hasattr(given, "to_pandas"):  # Polars and Arrow.
        given = given.to_pandas()
    elif hasattr(given, "toarray"):  # SciPy's sparse matrices.
        given = given.toarray()
    if isinstance(given, pd.Series | pd.DataFrame):
        return given
    if isinstance(given, list | tuple | range | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(given)
    array = np.asanyarray(given)
    if array.ndim == 0:
        fix = "Give its answers, such as model.predict(X)." if hasattr(given, "predict") else ""
        raise FaultCode.BAD_ARGUMENT.error(
            f"{name} is {_kind(given)}. {fix or 'Give a list or an array, with a row for each case.'}"
        )
    if array.ndim > 2:
        raise FaultCode.BAD_ARGUMENT.error(
            f"{name} has the shape {array.shape}. Give one or two dimensions, with a row for each case."
        )
    if array.dtype.kind in "Sf":
        array = array.astype(str if array.dtype.kind == "S" else np.promote_types(array.dtype, np.float32))
    return pd.Series(array) if array.ndim == 1 else pd.DataFrame(array)


def _unpacked(name: str, cells: Any) -> Any:
    """A column whose cells are rows of numbers is a table. Other lists are a case's several labels."""
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, Mapping):
        raise FaultCode.BAD_ARGUMENT.error(
            f"{name} holds a mapping for each case, with the key {quoted(next(iter(first), ''))}. "
            "Give a list of the one value that is wanted."
        )
    if hasattr(first, "tolist") or isinstance(first, (*_SEQUENCES, set, frozenset)):
        cells = pd.Series([_plain(cell) for cell in cells])
    if isinstance(first, set | frozenset) or not all(isinstance(cell, list) for cell in cells):
        return cells
    if cells.map(len).nunique() == 1:
        table = pd.DataFrame(cells.tolist())
        if table.shape[1] == 1:
            return table[0]
        if table.size and ((table.dtypes == "float64").any() or table.isin([0, 1]).all(axis=None)):
            return table
    return cells


def _plain(cell: Any) -> Any:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return list(cell) if isinstance(cell, tuple | set | frozenset) else cell


def _kind(given: Any) -> str:
    return "None" if given is None else f"of type {type(given).__name__}"
