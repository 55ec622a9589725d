"""The sheet that `cmreport sample` wrote, read back: its strata, and whether it still has the sampled ids."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cmreport.config.schema import Config
from cmreport.errors import FaultCode, listed, quoted
from cmreport.inputs.cells import CodedText, as_text
from cmreport.inputs.columns.selection import Selection
from cmreport.inputs.raw_table import RawTable
from cmreport.inputs.sources.base import LocalFile
from cmreport.results.provenance import Input


def _sampled(config: Config) -> Any:
    assert config.strata is not None and config.strata.file is not None
    names = ["id", config.strata.column]
    options = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()), include_columns=names
    )
    try:
        return pyarrow.csv.read_csv(config.path(config.strata.file), convert_options=options)
    except (OSError, pa.ArrowException) as error:
        raise FaultCode.UNREADABLE_FILE.at(
            config.at("strata", "file"), f"{quoted(error, 200)}. Give the file that `cmreport sample` wrote."
        ) from error


def sheet_strata(config: Config, ids: Any) -> CodedText:
    sampled = _sampled(config)
    return as_text(sampled[1].combine_chunks().take(pc.index_in(ids, sampled["id"].combine_chunks())))


def check_sheet(config: Config, sheet: Selection, table: RawTable) -> Input:
    """Refuse a sheet whose ids are not those that were sampled. Returns the record of the file of strata."""
    assert config.strata is not None and config.strata.file is not None
    if sheet.id_column is None:
        raise FaultCode.MISSING_COLUMN.error(f"{sheet.name} has lost its column `id`. Restore it.")
    sampled = set(_sampled(config)["id"].to_pylist())
    held = set(table.ids.filter(sheet.presence(table)).to_pylist())
    lost, added = sorted(sampled - held), sorted(held - sampled)
    if lost and not {each.lstrip("0") for each in lost}.isdisjoint(added):
        problem = (
            f"its ids have lost their leading zeros, as {quoted(lost[0])} has. A spreadsheet does that when "
            "it takes them for numbers. Import the column as text, or restore the zeros."
        )
    elif added:
        problem = f"{len(added):,} of its ids were not sampled, such as {listed(added[:3])}. Correct them."
    elif lost:
        problem = f"{len(lost):,} sampled rows are lost, such as {listed(lost[:3])}. Restore them."
    else:
        digest = LocalFile(config.path(config.strata.file)).digest()
        return {"path": config.strata.file, "sha256": digest, "rows": len(sampled)}
    raise FaultCode.MISMATCHED_CASES.at(sheet.name, problem)
