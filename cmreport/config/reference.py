"""The JSON Schema and the reference pages, made from the records that they describe."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from cmreport.config import examples, groups, schema, slice_search, sources, study
from cmreport.config.combinations import REFUSED
from cmreport.config.gate import Gate
from cmreport.config.own_metrics import OwnFormula
from cmreport.config.schema import Config
from cmreport.config.values import Section
from cmreport.stats.metrics.registry import FAMILY_EXAMPLES, METRICS, metric_of

SCHEMA_FILE = "cmreport.schema.json"

_TABLES: list[tuple[str, type[Section], type[Section], str]] = [
    ("Top level", Config, Section, ""),
    ("Sources", sources.SourceKeys, Section, "For models, `test_set`, `attributes`, `matrix` and `tune_on`."),
    ("A column as a mapping", sources.ColumnRule, Section, "For `truth`, `prediction`, `correct` and `id`."),
    ("`models`", sources.Model, sources.SourceKeys, "Also a source."),
    ("`counts`", sources.GivenCounts, Section, ""),
    ("`matrix`", sources.MatrixSource, sources.SourceKeys, "Also a source."),
    ("`from_history`", sources.FromHistory, Section, ""),
    ("`threshold` as a target", sources.Target, Section, "Give one target."),
    ("`test_set`", sources.TestSet, sources.SourceKeys, "Also a source."),
    ("`formulas`", OwnFormula, Section, ""),
    ("`intervals`", study.Intervals, Section, ""),
    ("`groups`", groups.GroupColumn, Section, ""),
    ("`weight`", study.Weight, Section, ""),
    ("`repeats`", study.Repeats, Section, ""),
    ("`strata`", study.Strata, Section, ""),
    ("`slices`", slice_search.SliceSearch, Section, ""),
    ("`examples`", examples.ExampleOptions, Section, ""),
    ("`examples.image`", examples.ExampleImages, Section, ""),
    ("`gates`", Gate, Section, "Each gate has a `metric` and one rule."),
    ("`about`", schema.About, Section, ""),
    ("`report`", schema.Report, Section, ""),
    ("`output`", schema.Output, Section, ""),
]

_INTRODUCTION = """\
# Config reference

<!-- Written by `make docs`. -->

The smallest config, for a file with the columns `y_true` and `y_pred`:

```yaml
models:
  - {name: forest, file: forest.csv}
```

- Values are read as typed. `yes`, `no`, `010` and `1.10` stay text where a label is meant, and `1e-3` is a
  number where a number is meant. Anchors and `<<` work.
- An unknown or repeated key is an error. A default stands in brackets.
- Paths are relative to the config. `${NAME}` in a path or the title is that environment variable, which must
  be set and not empty.
- `--set models.1.file=new.csv` changes a key for one command; list positions count from 0. `--set KEY=`
  removes the key.
- See also the [recipes](inputs.md) and the [JSON Schema](cmreport.schema.json).
"""

_METRICS_INTRODUCTION = """\
# Metrics

<!-- Written by `make docs`. -->

The first name is the key in `results.json`; a config may use any. One marked * is computed only when
`metrics`, `primary_metric` or a gate names it, and any number in its brackets can be changed. ↓ means that
lower is better, and ↕ that neither is.

"Classes" means a binary task, and each class against the rest. "Averages" means that, and also the keys
`macro_…`, `weighted_…` and `micro_…`. [Methods](methods.md) has the intervals and tests.

"""
_NEEDS = {
    "probabilities": "probabilities",
    "scores": "scores",
    "baseline": "a baseline",
    "order": "`ordered`",
    "abstention": "`missing_prediction: wrong`",
    **{key: f"`{key}`" for key in ("parents", "repeats", "costs", "target_prevalence")},
}


def json_schema() -> str:
    described = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
    return json.dumps(described, indent=1, ensure_ascii=True) + "\n"


def config_page() -> str:
    parts = [_INTRODUCTION]
    for heading, section, inherited, note in _TABLES:
        own = {key: field for key, field in section.known_keys().items() if key not in inherited.known_keys()}
        keys = "".join(f"- `{key}`{_default(field)}: {section.meaning(key)}\n" for key, field in own.items())
        parts += [f"## {heading}\n", *filter(None, [note and f"{note}\n"]), keys]
    refused = "".join(f"| {feature} | {', '.join(others)} |\n" for feature, others in REFUSED.items())
    table = "| With | These are refused |\n| --- | --- |\n" + refused
    return "\n".join([*parts, "## What cannot be combined\n", table])


def metrics_page() -> str:
    mark = {1: "", -1: " ↓", 0: " ↕"}
    by_need: dict[str, str] = {}
    for metric in [*METRICS.values(), *map(metric_of, FAMILY_EXAMPLES)]:
        if not metric.average:
            names = ", ".join(f"`{name}`" for name in (metric.key, *metric.aliases))
            names += "*" if metric.on_request else ""
            where = [task for task in ("binary", "multiclass", "multilabel") if getattr(metric, task)]
            where += ["averages" if metric.averaged else "classes"] if metric.per_class else []
            meaning = metric.in_english(metric.meaning) + (metric.formula and f" `{metric.formula}`")
            needs = next((words for need, words in _NEEDS.items() if need in metric.needs), "answers")
            tasks = f" ({', '.join(where)})" if where else ""
            by_need[needs] = by_need.get(needs, "") + f"- {names}{mark[metric.direction]}{tasks}: {meaning}\n"
    return _METRICS_INTRODUCTION + "\n".join(f"## With {needs}\n\n{each}" for needs, each in by_need.items())


def generated_pages() -> dict[str, str]:
    """The text of each generated file in docs/, by its name."""
    return {SCHEMA_FILE: json_schema(), "config.md": config_page(), "metrics.md": metrics_page()}


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return " (required)"
    default: Any = None if field.default_factory else field.default
    return "" if default is None else " (`" + json.dumps(default).replace('"', "") + "`)"


if __name__ == "__main__":
    for file_name, content in generated_pages().items():
        Path(sys.argv[1], file_name).write_text(content, encoding="utf-8")
