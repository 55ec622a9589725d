"""The columns that were given no role, though they could hold a model, a label or a score."""

from collections.abc import Collection, Sequence

from cmreport.errors import listed, quoted
from cmreport.init import roles
from cmreport.init.columns import ColumnHead, association
from cmreport.init.heads import TableHead
from cmreport.init.ids import id_columns
from cmreport.init.proposal import UNUSED, Proposal
from cmreport.init.truths import GuessedTruth
from cmreport.init.words import says

_MOST_LISTED, _CLOSELY_RELATED = 40, 0.5


def add_unused(
    top: Proposal, truths: dict[TableHead, GuessedTruth], used: Collection[ColumnHead]
) -> list[str]:
    """List them with the reasons. Returns the names of those that are likely to matter, which are a CHECK."""
    lines: dict[str, str] = {}
    likely = {}
    for table, truth in truths.items():
        own = [each for each in table.columns if each in used]
        inside = tuple(f"{each.name}." for each in own if each.holds_records or table.reader.has_lists)
        for column in table.matching(table.known.own_fields):
            is_part = column.name.startswith(inside) or any(
                each.name.startswith(f"{column.name}.") for each in own
            )
            if column in used or column in id_columns(table) or is_part:
                continue
            reason, matters = _reason(column, table, truth, own)
            if reason:
                lines.setdefault(column.name, f"{quoted(column.name)} in {table.reader.name} {reason}.")
            if matters and not (table.said.answers or table.known.maker):
                likely[column.name] = lines[column.name]
    shown = dict(list((likely | lines).items())[:_MOST_LISTED])
    if len(lines) > len(shown):
        shown[""] = f"And {len(lines) - len(shown):,} more."
    if shown:
        why = f"Left out, and may matter: {listed(likely, 5)}." if likely else "These columns are not used."
        why += " To use one, name it with --truth, --prediction or --score."
        top.add(UNUSED, shown, why, "CHECK" if likely else "")
    return list(likely)


def _reason(
    column: ColumnHead, table: TableHead, truth: GuessedTruth, used: Sequence[ColumnHead]
) -> tuple[str, bool]:
    """What the column could be and why it was left out, if anything, and whether that is likely."""
    name, has_scores = column.name, any(each.is_fractional for each in used)
    if column.is_fractional and not says(name, "score", "prediction"):
        return ("lies between 0 and 1, but is not named like a score" if column.is_probability else ""), False
    is_like_classes = bool(column.tags) or (1 < len(column.labels) == len(truth.classes))
    if not (is_like_classes or says(name, "truth", "label", "prediction", "output", "score", "grade")):
        return "", False
    if column.labels and (
        same := next((each for each in used if each.labels and column.is_recoding_of(each)), None)
    ):
        return f"says the same as {quoted(same.name)}", False
    if column in roles.grade_columns(table):
        return "holds grades, which --correct would take in place of classes", False
    if column.is_fractional or says(name, "score"):
        return "is named like a score, but fits no model or not these classes", not has_scores
    if says(name, "prediction"):
        return "is named like a prediction, but of other classes or another truth", True
    if roles.truth_claim(column) >= roles.NAMED_LABEL and column.labels:
        return "is named like a truth, but is not the one that is used", not table.said.truth
    if not is_like_classes:
        return "is named like an output, but holds none of the classes" * says(name, "output"), False
    is_related = truth.cells is not None and association(column.codes, truth.cells) > _CLOSELY_RELATED
    return "has as many values as there are classes, but no name that says what it is", is_related or says(
        name, "output"
    )
