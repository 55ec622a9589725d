"""What can be settled only once the truths are encoded: whether models agree about their cases."""

from collections.abc import Sequence

import numpy as np

from cmreport.inputs.columns.selection import Selection
from cmreport.inputs.encode import EncodedRows
from cmreport.inputs.faults import id_fault
from cmreport.results.notices import Notice, notice
from cmreport.same_cases import CaseOrder, can_match_by_position


def match_truths(encodings: Sequence[EncodedRows]) -> list[Notice]:
    """Check that joined rows have one truth and weight. Models that match by position get one frame."""
    notices = []
    evaluated = [encoded for encoded in encodings if not encoded.entry.is_tuning]
    # A model's first repeat stands for the others, which must hold the same cases.
    first_repeats = {each.entry.model.name: each for each in reversed(evaluated)}
    for place, encoded in enumerate(evaluated):
        for earlier in evaluated[:place]:
            if earlier.table is encoded.table and earlier is first_repeats[earlier.entry.model.name]:
                _check_same_weights(encoded, earlier)
                if earlier.entry.truth != encoded.entry.truth:
                    encoded.check_same_truth(earlier.truth, earlier.is_case, earlier.entry.truth)
        for earlier in evaluated[:place]:
            if earlier.frame != encoded.frame and _match_by_position(earlier, encoded):
                for each in evaluated:
                    if each.table is encoded.table:
                        each.frame = earlier.frame
                file, other = (_short_name(each.entry.selection) for each in (encoded, earlier))
                notices.append(notice("joined_by_position", files=[file], other=other))
    return notices


def _check_same_weights(encoded: EncodedRows, other: EncodedRows) -> None:
    """A case that counted more for one model than for another could not be paired."""
    if encoded.weights is None or other.weights is None or encoded.table.ids is None:
        return
    differs = encoded.is_answered & other.is_answered & (np.abs(encoded.weights - other.weights) > 1e-9)
    if differs.any():
        fix = "Correct one, or keep the weights in `attributes`."
        problem = f"has another weight in {other.entry.selection.name}. {fix}"
        raise id_fault(encoded.entry.selection, encoded.ids_at(differs), problem)


def _match_by_position(*pair: EncodedRows) -> bool:
    lacks_ids = any(each.entry.selection.id_column is None for each in pair)
    orders = (CaseOrder(each.truth, weights=each.weights) for each in pair)
    return lacks_ids and pair[0].entry.has_truth and can_match_by_position(*orders)


def _short_name(selection: Selection) -> str:
    """A selection's first file. Repeats may share a file, so they are named in full."""
    return selection.name if selection.repeat else selection.sources.names[0]
