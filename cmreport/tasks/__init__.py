"""The kinds of evaluation. Each owns its encoding, its headline, its findings and its matrix."""

from typing import Literal

from cmreport.tasks.base import Lack, Task
from cmreport.tasks.binary import Binary
from cmreport.tasks.entities import Entities
from cmreport.tasks.graded import Graded
from cmreport.tasks.multiclass import Multiclass
from cmreport.tasks.multilabel import Multilabel
from cmreport.tasks.partial import (
    PartlyLabelledBinary,
    PartlyLabelledMulticlass,
    Scorecard,
    UnlabelledBinary,
    UnlabelledMulticlass,
)

TaskName = Literal["binary", "multiclass", "multilabel", "graded", "entities"]
TASKS: dict[str, Task] = {
    task.name: task for task in (Binary(), Multiclass(), Multilabel(), Graded(), Entities())
}


_WHEN_LACKING: dict[tuple[str, Lack], Task] = {
    ("binary", "truth"): UnlabelledBinary(),
    ("binary", "answers"): Scorecard(),
    ("binary", "labels"): PartlyLabelledBinary(),
    ("multiclass", "truth"): UnlabelledMulticlass(),
    ("multiclass", "labels"): PartlyLabelledMulticlass(),
}


def task_of(name: str, lacks: Lack | None = None) -> Task:
    return _WHEN_LACKING.get((name, lacks), TASKS[name]) if lacks else TASKS[name]
