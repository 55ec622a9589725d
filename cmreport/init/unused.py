"""The columns that were given no role, though they could hold a model, a label or a score."""

from cmreport.errors import listed, quoted
from cmreport.init.columns import ColumnHead, association
from cmreport.init.models import ModelFinder
from cmreport.init.proposal import UNUSED, Proposal
from cmreport.init.roles import Claim, ResultTable, claim
from cmreport.init.truths import GuessedTruth

_MOST_LISTED, _CLOSELY_RELATED = 40, 0.5


def add_unused(top: Proposal, finder: ModelFinder) -> list[str]:
    """List them with the reasons. Returns the names of those that are likely to matter, which are a CHECK."""
    lines: dict[str, str] = {}
    likely = {}
    for table, truth in finder.truth_of.items():
        own = [each for each in table.columns if each in finder.used]
        inside = tuple(f"{each.name}." for each in own if each.holds_records or table.reader.has_lists)
        for column in table.matching(table.tool.own_fields):
            is_outer = any(each.name.startswith(f"{column.name}.") for each in own)
            if column in own or column in table.ids or is_outer or column.name.startswith(inside):
                continue
            reason, matters = _reason(column, table, truth, own)
            if reason:
                lines.setdefault(column.name, f"{quoted(column.name)} in {table.reader.name} {reason}.")
            if matters and not (table.told_answers or table.tool.maker):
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
    column: ColumnHead, table: ResultTable, truth: GuessedTruth, used: list[ColumnHead]
) -> tuple[str, bool]:
    """What the column could be and why it was left out, if anything, and whether that is likely."""
    has_scores = any(each.is_fractional for each in used)
    if column.is_fractional and not column.says("score", "prediction"):
        return ("lies between 0 and 1, but is not named like a score" if column.is_probability else ""), False
    is_like_classes = bool(column.tags) or (1 < len(column.labels) == len(truth.classes))
    if not (is_like_classes or column.says("truth", "label", "prediction", "output", "score", "grade")):
        return "", False
    same = [each for each in used if column.labels and each.labels and column.is_recoding_of(each)]
    if same and table.rows >= 2 * column.distinct:  # In fewer rows, any two columns may match.
        return f"says the same as {quoted(same[0].name)}", False
    if column in table.grades:
        return "holds grades, which --correct would take in place of classes", False
    if column.is_fractional or column.says("score"):
        return "is named like a score, but fits no model or not these classes", not has_scores
    if column.says("prediction"):
        return "is named like a prediction, but of other classes or another truth", True
    if claim(column) >= Claim.LABEL and column.labels:
        return "is named like a truth, but is not the one that is used", "truth" not in table.told
    if not is_like_classes:
        return "is named like an output, but holds no class" if column.says("output") else "", False
    is_related = truth.cells is not None and association(column.codes, truth.cells) > _CLOSELY_RELATED
    return "has as many values as there are classes, but no telling name", is_related or column.says("output")
