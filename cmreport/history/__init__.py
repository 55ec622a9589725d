"""Results and Cases to and from the SQLite run history."""

from cmreport.history.reading import recall
from cmreport.history.writing import record

__all__ = ["recall", "record"]
