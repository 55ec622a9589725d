"""Refuses a threshold that is tuned on the very cases that it is evaluated on."""

import pyarrow.compute as pc

from cmreport.config.values import DATAFRAME
from cmreport.errors import FaultCode
from cmreport.inputs.faults import id_fault
from cmreport.inputs.join.side import JoinSide
from cmreport.inputs.plan.entries import Plan
from cmreport.inputs.scan import Receipts

_OR_NO_TUNING = "or remove `tune_on` to choose the threshold on these, which flatters the results."


def check_tuning_is_apart(tuning: JoinSide, evaluated: JoinSide) -> None:
    """The two may share neither rows of a file nor ids."""
    first, second = tuning.selection, evaluated.selection
    fix = f"Give `tune_on` other cases than those evaluated, {_OR_NO_TUNING}"
    if first.sources is second.sources and (shared := tuning.count_shared_rows(evaluated)):
        raise FaultCode.BAD_DESIGN.at(
            first.name,
            f"{shared:,} rows are both tuned on and evaluated. {fix} To split one file, use `where` on both.",
        )
    if first.id_column is not None and second.id_column is not None:
        tuned_ids, evaluated_ids = (each.table.ids.filter(each.passes) for each in (tuning, evaluated))
        if len(both := tuned_ids.filter(pc.is_in(tuned_ids, evaluated_ids))):
            fix += " If its ids only number the rows, give it `id: false`."
            raise id_fault(first, both, f"is both tuned on and evaluated. {fix}")


def check_tuning_is_no_copy(plan: Plan, receipts: Receipts) -> None:
    """Without ids, a copy of the evaluated file under another name is the one overlap that can be seen."""
    tested = {entry.model.name: entry for entry in plan.entries if not entry.is_tuning}
    for tuning in (entry for entry in plan.entries if entry.is_tuning):
        evaluated = tested[tuning.model.name]
        first, second = tuning.selection.sources, evaluated.selection.sources
        picks_same_rows = all(
            getattr(tuning.model, key) == getattr(evaluated.model, key)
            for key in ("where", "sheet", "range", "records")
        )
        are_files = DATAFRAME not in (*first.names, *second.names)
        if are_files and picks_same_rows and set(receipts[first]) & set(receipts[second]):
            raise FaultCode.BAD_DESIGN.error(
                f"{tuning.selection.name} holds the same rows as {evaluated.selection.name}, "
                f"which is evaluated. Give `tune_on` other cases, {_OR_NO_TUNING}"
            )
