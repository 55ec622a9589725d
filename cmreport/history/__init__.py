"""Results and Cases to and from the SQLite run history."""

from cmreport.history.reading import has_trend, load_stored_runs
from cmreport.history.writing import record

__all__ = ["has_trend", "load_stored_runs", "record"]
