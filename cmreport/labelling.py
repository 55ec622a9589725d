"""`cmreport sample`: writes a sheet of cases to label, and the config that evaluates it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from cmreport.analysis.context import make_context
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.analysis.models.preparing import prepare_models
from cmreport.analysis.models.stored import StoredRuns
from cmreport.analysis.sampling import LabellingPlan, plan_labelling
from cmreport.config.addresses import is_address
from cmreport.config.document import apply_setting, read_file
from cmreport.config.loading import load_config
from cmreport.config.schema import Config
from cmreport.errors import FaultCode, RunError, printable, quoted
from cmreport.inputs.columns.naming import ID, TRUTH
from cmreport.inputs.load import load_dataset
from cmreport.report.formats.spreadsheet import as_csv
from cmreport.spelling import folded

_ONLY_WITHOUT_TRUTH = ("gates", "fail_on", "history", "metrics", "primary_metric", "output")
_OPENING = """\
# Written by `cmreport sample`. Fill in y_true in {sheet}, wholly or from the top, then run this config.
# Models may be added or replaced. Keep `strata`, which records how the cases were drawn.
"""


def write_sheet(
    source: Path, settings: Sequence[str], size: int, sheet: Path, seed: int
) -> tuple[LabellingPlan, list[Path]]:
    """Returns the sheet, its config and its file of strata. It replaces no file."""
    if sheet.suffix.lower() != ".csv":
        raise FaultCode.BAD_OPTION.error(
            f"--out: {quoted(sheet)} is not the name of a CSV file. End it with .csv."
        )
    paths = [sheet, sheet.with_suffix(".yaml"), sheet.with_suffix(".strata.csv")]
    if taken := [path for path in paths if path.exists() or path.is_symlink()]:
        raise FaultCode.WOULD_OVERWRITE.error(
            f"{quoted(taken[0])} exists, and may hold labels. Give another name with --out."
        )
    config = load_config(source, settings)
    plan = plan_labelling(_models(config), size, seed)
    ids, shown = plan.cases.ids.to_pylist(), config.example_options.show if config.example_options else []
    shown = [name for name in shown if folded(name) not in (ID, TRUTH)]
    columns = [ids, *(plan.cases.others[name].to_pylist() for name in shown), [""] * size]
    document = _document(source, settings, config, plan, paths)
    contents = [
        as_csv([[ID, *shown, TRUTH], *zip(*columns, strict=True)]),
        (
            _OPENING.format(sheet=printable(sheet.name))
            + yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
        ).encode(),
        as_csv([[ID, "stratum"], *zip(ids, (plan.strata + 1).tolist(), strict=True)]),
    ]
    _create_all(dict(zip(paths, contents, strict=True)))
    return plan, paths


def _models(config: Config) -> list[MeasuredModel]:
    if config.lacks != "truth":
        raise FaultCode.BAD_CONFIG.at(
            config.at(), "`sample` chooses among cases that have no truth yet. Set `truth: false`."
        )
    if design := [key for key in ("weight", "strata") if getattr(config, key)]:
        raise FaultCode.CONFLICTING_KEYS.at(
            config.at(design[0]), "`sample` makes its own strata and weights. Remove this key."
        )
    config = config.model_copy(
        update={"models": [model for model in config.models if not model.from_history]}
    )
    dataset = load_dataset(config, {}, keep_rows=True)
    for entry in dataset.plan.entries:
        if entry.selection.id_column is None or (
            dataset.cases[entry.model.name].design.cluster is not None and not config.cluster
        ):
            raise FaultCode.MISSING_COLUMN.error(
                f"{entry.selection.name} does not give each case an id of its own, to match its label by. "
                "Set `id`."
            )
    return list(
        prepare_models(config, dataset, StoredRuns(), make_context(config, dataset.classes))[0].values()
    )


def _document(
    source: Path, settings: Sequence[str], config: Config, plan: LabellingPlan, paths: list[Path]
) -> dict[str, Any]:
    """The config as it was typed, with its variables unexpanded, and with the sheet as its test set."""
    document, origin = read_file(source)
    for setting in settings:
        apply_setting(document, origin, setting)
    document = {key: value for key, value in document.items() if key not in _ONLY_WITHOUT_TRUTH}
    document["models"] = [model for model in document["models"] if "from_history" not in model]
    if document.get("baseline") not in [model["name"] for model in document["models"]]:
        document.pop("baseline", None)
    for keys in (document.get("defaults", {}), *document["models"]):
        keys.pop("truth", None)
    if guessed := document.get("about", {}).get("guessed"):
        guessed[:] = [each for each in guessed if not each.startswith("truth:")]
    _move_paths(document, source.parent, paths[0].parent)
    sizes = {str(number): int(each) for number, each in enumerate(plan.sizes, 1)}
    return document | {
        "classes": document.get("classes", list(plan.classes)),
        "test_set": {"file": paths[0].name},
        "missing_truth": "estimate",
        "strata": {"file": paths[2].name, "column": "stratum", "sizes": sizes},
    }


def _move_paths(section: Any, old: Path, new: Path) -> None:
    """A config's paths start from its own folder."""

    def moved(path: str) -> str:
        is_fixed = is_address(path) or path.startswith(("~", "$")) or Path(path).is_absolute()
        return path if is_fixed else Path(os.path.relpath(old / path, new)).as_posix()

    for key, value in section.items() if isinstance(section, dict) else enumerate(section):
        if key in ("file", "logo", "templates", "folder"):
            section[key] = list(map(moved, value)) if isinstance(value, list) else moved(value)
        elif isinstance(value, dict | list) and key not in ("where", "label_map", "map", "classes", "scores"):
            _move_paths(value, old, new)


def _create_all(contents: Mapping[Path, bytes]) -> None:
    created = []
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                created.append(path)
                file.write(content)
    except OSError as error:
        for path in created:
            path.unlink()
        raise RunError(f"{quoted(error.filename)} could not be written: {error.strerror}.") from None
