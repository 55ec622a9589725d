"""Other tools' formats. Each module's `recognise` says what a table's columns are, if it is that tool's."""

from cmreport.init.foreign import (
    conll,
    hugging_face,
    inspect_ai,
    lm_eval,
    mlflow_table,
    openai_batch,
    openml,
    promptfoo,
    rasa,
    weka,
)
from cmreport.init.heads import KnownLayout, TableHead

_FORMATS = (
    lm_eval,
    inspect_ai,
    promptfoo,
    openai_batch,
    mlflow_table,
    openml,
    weka,
    rasa,
    hugging_face,
    conll,
)


def recognise(table: TableHead) -> KnownLayout:
    return next(filter(None, (each.recognise(table) for each in _FORMATS)), KnownLayout())
