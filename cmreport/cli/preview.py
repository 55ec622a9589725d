"""What a guessed config gives, in a few lines, so that a wrong guess shows at once."""

from collections import Counter

import numpy as np

from cmreport.cli.terminal import say, table
from cmreport.errors import printable
from cmreport.report import numbers
from cmreport.report.language import plain, shortened, speaking
from cmreport.results import ResultsRecord
from cmreport.results.index import ResultsIndex

_MOST_CLASSES = 6
_MOST_MODELS = 10
_LONGEST_NAME = 16


def print_preview(results: ResultsRecord) -> None:
    index = ResultsIndex(results)
    names = {each["key"]: each["name"] for each in results.metric_info}
    for model in results.models[:_MOST_MODELS]:
        line = f"{printable(model['name'])}: {model['cases']:,} {index.task.unit}"
        if (
            results.primary_metric
            and (value := index.value(model["name"], results.primary_metric)) is not None
        ):
            with speaking("en"):
                line += f", {names[results.primary_metric]} {plain(numbers.value(index.primary, value))}"
        say(line)
    if more := len(results.models[_MOST_MODELS:]):
        say(f"and {more:,} more models")
    if index.task.has_matrix and not index.task.has_labels:
        say(f"\n{results.models[0]['name']}:" if len(results.models) > 1 else "")
        _print_matrix(results)


def _print_matrix(results: ResultsRecord) -> None:
    """The first model's, with the rarer classes as one."""
    cells = [
        each for each in results.cells if each["model"] == results.models[0]["name"] and not each["group"]
    ]
    sizes: Counter[str | None] = Counter(dict.fromkeys(results.classes, 0))
    for cell in cells:
        sizes.update({cell["truth"]: cell["count"]})
        sizes.update({cell["prediction"]: cell["count"]})
    all_fit = len(sizes) <= 10 and max(map(len, results.classes)) <= 5  # As the ten digits do.
    common = dict(sizes.most_common(None if all_fit else _MOST_CLASSES))
    # A shown class keeps its place, and all the others share one at the end.
    places = {label: place for place, label in enumerate(each for each in sizes if each in common)}
    titles = [shortened(label or "(no answer)", _LONGEST_NAME) for label in places]
    titles += ["(others)"] if len(common) < len(sizes) else []
    counts = np.zeros((len(titles), len(titles)))
    for cell in cells:
        counts[places.get(cell["truth"], -1), places.get(cell["prediction"], -1)] += cell["count"]
    rows = [
        [title, *(f"{each:,.0f}" for each in row)]
        for title, row in zip(titles, counts, strict=True)
        if row.any()
    ]
    table(["truth \\ predicted", *titles], rows)
