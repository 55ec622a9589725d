"""The kinds of evaluation. Each owns its encoding, its headline, its findings and its matrix."""

from typing import Literal

from cmreport.tasks.base import Task
from cmreport.tasks.binary import Binary
from cmreport.tasks.multiclass import Multiclass
from cmreport.tasks.multilabel import Multilabel

TaskName = Literal["binary", "multiclass", "multilabel"]
TASKS: dict[str, Task] = {task.name: task for task in (Binary(), Multiclass(), Multilabel())}
