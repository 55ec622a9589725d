"""Results and Cases to and from the SQLite run history."""

from cmreport.history.reading import load_stored_runs
from cmreport.history.writing import record

__all__ = ["load_stored_runs", "record"]
