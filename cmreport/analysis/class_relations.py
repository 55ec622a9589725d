"""How the classes relate to one another: their order, and their parents."""

import re

from cmreport.cases import Classes
from cmreport.config import Config
from cmreport.config.values import as_list
from cmreport.errors import FaultCode, Faults, listed, quoted

MOST_ORDERED_CLASSES = 2000
"""Weighted kappa looks at every pair of classes, in every draw."""
_NUMBER = re.compile(r"[+-]?(\d{1,15}\.?\d*|\.\d+)", re.ASCII)


def _require_multiclass(config: Config, classes: Classes, key: str) -> None:
    if not (task := classes.task).has_confusions:
        fix = "Remove `positive` and set `task: multiclass`, or remove" if task.has_positive else "Remove"
        raise FaultCode.WRONG_TASK.at(
            config.at(key), f"this needs a multiclass task, and the task is {task}. {fix} `{key}`."
        )


def class_positions(config: Config, classes: Classes) -> tuple[float, ...] | None:
    """Each class's place in `classes`, from 0, or else its own number."""
    if not config.ordered:
        return None
    _require_multiclass(config, classes, "ordered")
    where, names = config.at("ordered"), classes.names
    if len(names) > MOST_ORDERED_CLASSES:
        raise FaultCode.OVER_LIMIT.at(
            where,
            f"{len(names):,} classes are too many to order; the limit is {MOST_ORDERED_CLASSES:,}. "
            "Round the values to fewer grades, or remove `ordered`.",
        )
    if config.classes:
        places = {classes.code(label): float(place) for place, label in enumerate(config.classes)}
        if unlisted := [name for code, name in enumerate(names) if code not in places]:
            raise FaultCode.BAD_CLASSES.at(
                where, f"`classes` gives no place in the order to {listed(unlisted)}. Add it there."
            )
        return tuple(places[code] for code in range(len(names)))
    if words := [name for name in names if not _NUMBER.fullmatch(name)]:
        declined = (
            " If it stands for no answer, list it under `missing_values`." if len(words) < len(names) else ""
        )
        raise FaultCode.BAD_CLASSES.at(
            where,
            f"only numbers have an order of their own, and these classes are not numbers: "
            f"{listed(words)}. List all `classes` in their order, lowest first.{declined}",
        )
    by_number: dict[float, str] = {}
    for name in names:
        if (other := by_number.setdefault(float(name), name)) != name:
            raise FaultCode.BAD_CLASSES.at(
                where, f"{quoted(other)} and {quoted(name)} are the same number. Merge them with `label_map`."
            )
    return tuple(by_number)


def class_parents(config: Config, classes: Classes) -> tuple[str, ...] | None:
    """Each class's parent."""
    if config.parents is None:
        return None
    _require_multiclass(config, classes, "parents")
    separator, where = config.parents.get("separator"), config.at("parents")
    if isinstance(separator, str) and len(config.parents) == 1:
        parents = [name.rpartition(separator)[0].strip() for name in classes.names]
        fix = f"Each name must hold its parent, then {quoted(separator)}. Or map each parent to its classes."
    else:
        parents, fix = _listed_parents(config, classes), "List each class under its parent."
    # A class that only a stored run has may have left the taxonomy, and is then its own parent.
    parents = [
        parent or (name if name in classes.stored_only else "")
        for parent, name in zip(parents, classes.names, strict=True)
    ]
    if orphans := [name for name, parent in zip(classes.names, parents, strict=True) if not parent]:
        raise FaultCode.BAD_CLASSES.at(
            where,
            f"there is no parent for {listed(orphans)}. {fix} "
            "An answer that is no class can go under `missing_values`.",
        )
    if len(set(parents)) < 2:
        raise FaultCode.BAD_CLASSES.at(
            where,
            f"every class has the parent {quoted(parents[0])}, so no answer could get it wrong. "
            "Give two parents or more, or remove `parents`.",
        )
    return tuple(parents)


def _listed_parents(config: Config, classes: Classes) -> list[str]:
    """A listed class that these cases lack is passed over, since one taxonomy serves many test sets."""
    parents, faults = [""] * len(classes.names), Faults()
    for parent, children in (config.parents or {}).items():
        for code in map(classes.code, as_list(children)):
            if code is not None and parents[code] not in ("", parent):
                both = f"{quoted(parents[code])} and {quoted(parent)}"
                problem = f"{quoted(classes.names[code])} has two parents, {both}. Keep it under one."
                faults.add(FaultCode.BAD_CLASSES.at(config.at("parents", parent), problem))
            elif code is not None:
                parents[code] = parent
    faults.raise_any()
    return parents
