"""Which of a set of columns, such as `prob_cat` and `prob_dog`, belongs to which class."""

from cmreport.cases import Classes
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.classes import Spellings
from cmreport.inputs.columns.naming import PerClassColumns
from cmreport.inputs.columns.selection import ColumnRef


def heading_spellings(per_class: PerClassColumns, label_map: dict[str, str]) -> Spellings:
    """The classes that columns are named after."""
    name = per_class.selection.name
    return Spellings(
        f"{name}: the header",
        [] if per_class.is_in_order else list(per_class.columns),
        label_map,
        (),
        lambda labels, problem: FaultCode.BAD_CLASSES.at(name, f"the column for {listed(labels)} {problem}"),
    )


def in_class_order(
    per_class: PerClassColumns, label_map: dict[str, str], classes: Classes
) -> list[list[ColumnRef]]:
    """Each class's columns: one, none, or several that `label_map` merges."""
    if per_class.is_in_order:
        current = [name for name in classes.names if name not in classes.stored_only]
        if len(per_class.columns) == len(current):
            by_class = dict(zip(current, per_class.columns.values(), strict=True))
            return [[by_class[name]] if name in by_class else [] for name in classes.names]
        if len(per_class.columns) != len(classes.names):
            raise FaultCode.BAD_CLASSES.at(
                per_class.selection.name,
                f"there are {len(per_class.columns):,} scores for the "
                f"{len(classes.names):,} "
                f"classes {listed(classes.names)}. List `classes` in the order of the columns.",
            )
        return [[column] for column in per_class.columns.values()]
    headings = heading_spellings(per_class, label_map)
    found: list[list[ColumnRef]] = [[] for _ in classes.names]
    for spelling, column in per_class.columns.items():
        code = classes.code(headings.label(spelling))
        if code is not None:
            found[code].append(column)
        elif per_class.spec is None:
            classes.named_in_config(spelling, f"{per_class.selection.name}, `scores`")
    return found


def require_all(per_class: PerClassColumns, found: list[list[ColumnRef]], classes: Classes) -> None:
    """Refuse a class without a column, unless only a stored run has that class."""
    pairs = zip(classes.names, found, strict=True)
    if absent := [name for name, columns in pairs if not columns and name not in classes.stored_only]:
        like = f" like {quoted(per_class.spec)}" if per_class.spec else ""
        raise FaultCode.MISSING_COLUMN.error(
            f"{per_class.selection.name} has no column{like} for {listed(absent)}. Its columns are "
            f"{listed(per_class.selection.sources.columns.values(), 40)}. "
            "Add one, or correct the pattern or `classes`."
        )
