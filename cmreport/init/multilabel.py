"""Cases with several labels: as lists in a cell, or as a column of 0 and 1 for each label."""

import re
from collections.abc import Collection

from cmreport.config.sources import CLASS_SLOT, IN_ORDER
from cmreport.init import roles
from cmreport.init.class_columns import ColumnsByClass, columns_of, named_by_class
from cmreport.init.heads import TableHead
from cmreport.init.ids import id_columns
from cmreport.init.words import ROLES, qualifier, says
from cmreport.inputs.cells import LIST_SEPARATOR, split_labels
from cmreport.inputs.columns.naming import class_matcher


def flag_truth(table: TableHead, is_test_set: bool) -> ColumnsByClass | None:
    """The truth as a column of 0 and 1 for each label, if the table has it so."""
    if table.said.is_truth_settled or table.said.answers or table.known.maker:
        return None
    labelled = roles.label_columns(table)
    flags = [each for each in labelled if each.is_flag]
    if not table.reader.has_header:
        is_grid = is_test_set and len(flags) == len(table.columns) > 1
        return ColumnsByClass(IN_ORDER, {each.name: each for each in flags}) if is_grid else None
    unnamed = {each.name: each for each in flags if not says(each.name, *ROLES)}
    is_named = any(roles.truth_claim(each) >= roles.NAMED_LABEL for each in labelled)
    candidates = [] if is_named else [ColumnsByClass(CLASS_SLOT, unnamed)]
    for pattern in dict.fromkeys(filter(None, (_truth_pattern(each.name) for each in flags))):
        matches = class_matcher(pattern)
        members = {match[1]: each for each in flags if (match := matches(each.name))}
        members = {
            label: each
            for label, each in members.items()
            if qualifier(label) and not says(label, "truth", "prediction")
        }
        candidates.insert(0, ColumnsByClass(pattern, members))
    for truth in candidates:
        taken = {*columns_of(truth), *id_columns(table)}
        others = [each for each in table.columns if each not in taken]
        if len(truth.columns) > 1 and (is_test_set or named_by_class(others, list(truth.columns))):
            return truth
    return None


def _truth_pattern(name: str) -> str | None:
    """`true_{class}` of `true_cat`, and `{class}_label` of `cat_label`."""
    pieces = re.split(r"([_. ])", name)
    is_role = [says(word, "truth", "label") for word in pieces[::2]]
    if all(is_role) or not (is_role[0] or is_role[-1]):
        return None
    if is_role[0]:
        return "".join(pieces[: 2 * is_role.index(False)]) + CLASS_SLOT
    return CLASS_SLOT + "".join(pieces[-2 * is_role[::-1].index(False) :])


def label_separator(cells: Collection[str], truths: Collection[str]) -> str | None:
    """What splits the labels in a cell, or None if each cell is one label.

    `cat|dog` is taken for a list if `cat` or `dog` also stands alone in some cell.
    """
    if any(LIST_SEPARATOR in cell for cell in cells):
        return LIST_SEPARATOR
    if all(cell.startswith("[") and cell.endswith("]") for cell in truths):
        return ","
    for separator in "|;,":
        lists = [split_labels(cell, separator) for cell in cells if separator in cell]
        with_known_label = [labels for labels in lists if any(label in cells for label in labels)]
        is_listing = lists and 2 * len(with_known_label) >= len(lists)
        # If only the answers have it, every piece must be a class: "cat, I think" is free text.
        is_of_classes = any(separator in cell for cell in truths) or all(
            set(each) <= set(truths) for each in lists
        )
        if is_listing and is_of_classes:
            return separator
    return None
