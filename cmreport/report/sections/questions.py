"""What page 1 shows for a particular question: an audit, time, a scorecard, grades or a price."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cmreport.report.exhibits import audit, curve_plots, periods, trade_offs
from cmreport.report.exhibits.limits import left_to_section
from cmreport.report.language import _
from cmreport.report.parts import Figure, Table
from cmreport.report.view import View


class Panel(NamedTuple):
    title: str
    table: Table | None = None
    figures: Sequence[Figure] = ()


def panels(view: View, most_rows: int) -> Iterator[Panel]:
    """`most_rows` is 0 where there is room for none."""
    task = view.task
    table, left_out = audit.impact_table(view, max(2 * most_rows, 8))
    if not task.has_truth and (table or left_out):
        table.notes += left_to_section(view, "groups", left_out)
        view.has_whole_audit = not left_out
        yield Panel(_("Selection rates and impact ratios of {model}", model=view.name(view.focus, 45)), table)
    if not most_rows:
        return
    if plots := periods.over_time(view):
        yield Panel(_("Over time"), figures=plots)
    if not task.has_truth and task.has_classes:
        yield Panel(_("How often each class is answered"), audit.answer_mix(view, most_rows))
    if view.results.lacks == "answers":
        models = view.leading(4)
        curves = [curve_plots.roc(view, models), curve_plots.precision_recall(view, models)]
        yield Panel(_("Curves"), figures=[each for each in curves if each])
        if grades := audit.calibration_table(view, most_rows):
            yield Panel(_("Expected and observed rates"), grades)


def after_the_metrics(view: View, has_room: bool) -> Iterator[Panel]:
    is_graded = view.task.knows_errors and not view.task.has_matrix
    if has_room and is_graded and (table := trade_offs.passes_and_failures(view)):
        yield Panel(_("Where the cases went"), table)
    if has_room and (plots := trade_offs.against_measures(view)):
        yield Panel(_("The trade-off"), figures=plots)
