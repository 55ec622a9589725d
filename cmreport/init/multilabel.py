"""Cases with several labels: as lists in a cell, or as a column of 0 and 1 for each label."""

import re
from collections.abc import Collection

from cmreport.config.sources import CLASS_SLOT, IN_ORDER
from cmreport.init.class_columns import ColumnsByClass, columns_of, fitting, named_by_class
from cmreport.init.roles import Claim, ResultTable, claim
from cmreport.init.words import ROLES, qualifier, says
from cmreport.inputs.cells import LIST_SEPARATOR, split_labels


def flag_truth(table: ResultTable, is_test_set: bool) -> ColumnsByClass | None:
    """The truth as a column of 0 and 1 for each label, if the table has it so."""
    if "truth" in table.told or table.told_answers or table.tool.maker:
        return None
    flags = [each for each in table.labelled if each.is_flag]
    if not table.reader.has_header:
        is_grid = is_test_set and len(flags) == len(table.columns) > 1
        return ColumnsByClass(IN_ORDER, {each.name: each for each in flags}) if is_grid else None
    candidates: list[ColumnsByClass] = []
    for pattern in dict.fromkeys(filter(None, (_truth_pattern(each.name) for each in flags))):
        members = fitting(pattern, flags)
        labels = [each for each in members if qualifier(each) and not says(each, "truth", "prediction")]
        candidates.insert(0, ColumnsByClass(pattern, {label: members[label] for label in labels}))
    if all(claim(each) < Claim.LABEL for each in table.labelled):
        unnamed = {each.name: each for each in flags if not each.says(*ROLES)}
        candidates.append(ColumnsByClass(CLASS_SLOT, unnamed))
    for truth in candidates:
        taken = {*columns_of(truth), *table.ids}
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
    has_thousands = any(re.fullmatch(r"\W*\d{1,3}(,000)+", cell) for cell in cells)
    for separator in "|;" if has_thousands else "|;,":
        lists = [split_labels(cell, separator) for cell in cells if separator in cell]
        is_listing = 2 * sum(any(label in cells for label in each) for each in lists) >= len(lists) > 0
        # If only the answers have it, every piece must be a class: "cat, I think" is free text.
        are_classes = all(set(each) <= set(truths) for each in lists)
        if is_listing and (are_classes or any(separator in cell for cell in truths)):
            return separator
    return None
