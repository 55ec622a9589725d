"""`cmreport.compare`: from arrays to a config whose files are DataFrames."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cmreport.api.arrays import Argument, as_argument, as_data, shared_index
from cmreport.api.repeats import REPEAT, repeated_cases
from cmreport.api.results import Results
from cmreport.api.running import evaluate
from cmreport.config.document import FRAME_NAME
from cmreport.config.schema import KEYS_OF_OTHER_COLUMNS
from cmreport.config.values import as_list
from cmreport.errors import ConfigPlace, Fault, FaultCode, Faults, InputError, listed
from cmreport.spelling import canonical, folded, natural_key

_ARRAY_KEYS = ("prediction", "score", "scores", "correct", "folds", "repeats")
_TAKEN = {
    "test_set": "Give the actual classes as `truth`.",
    "attributes": "Give the other columns as `data`.",
    "output": "Call .save(path) on the results.",
}


def compare(truth: Any, models: Any, *, data: Any = None, **config: Any) -> Results:
    """Evaluate models' answers against the truth, and compare each with the first. Nothing is written.

    `truth` and each answer may be a list, a NumPy array, a pandas or Polars column, or a tensor. Rows are
    matched by position. `models` maps each name to its answer: class scores if it has two dimensions, in
    the order of `classes`; a score if it holds fractions; else labels. A mapping of model keys, such as
    `{"prediction": labels, "score": scores, "threshold": 0.3}`, says so outright. It may also hold `folds`,
    and `repeats` as `{"column": seeds, "kind": "retrained"}`, with the repeats' rows stacked, and the values
    of each of `measures`. `truth` is None if there is none, or if each model's grades are given as `correct`.
    A list of tags for each sentence is judged by entity.

    `data` holds the columns that `groups`, `slices` and the like name. Any other argument is a top-level
    config key. Wrong input raises `InputError`.
    """
    config = {key: value for key, value in config.items() if value is not None}
    taken = (f"compare() takes no `{key}`. {fix}" for key, fix in _TAKEN.items() if key in config)
    Faults(map(FaultCode.BAD_ARGUMENT.error, taken)).raise_any()
    answers = models if isinstance(models, Mapping) else {"model": models}
    document = _Comparison(None if truth is None else as_argument("truth", truth), config).document(
        answers, data
    )
    try:
        results = evaluate(document)
    except InputError as error:
        raise InputError(*(_in_callers_words(each, list(answers)) for each in error.faults)) from None
    # Position is how arrays are meant to be matched, and their lengths and indexes have been checked.
    results.notices[:] = [each for each in results.notices if each["code"] != "joined_by_position"]
    return results


class _Comparison:
    """Builds the config for one call: the truth is its `test_set`, and `data` its `attributes`."""

    def __init__(self, truth: Argument | None, config: dict[str, Any]) -> None:
        self._config = config
        self._index: Any = None
        self._measures = list(config["measures"]) if isinstance(config.get("measures"), Mapping) else []
        dtype = None if truth is None or truth.is_table else truth.values.dtype
        if config.get("ordered") and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            config.setdefault("classes", list(dtype.categories))
        self._classes = [str(label) for label in _plain_list(config.get("classes", ()))]
        self._truth = truth = truth and self._as_labels(truth)
        self._is_multilabel = bool(truth and (truth.is_table or truth.holds_lists))
        if truth and self._is_multilabel:
            config.setdefault("task", "entities" if truth.holds_tags else "multilabel")

    def _as_labels(self, truth: Argument) -> Argument:
        """A one-hot truth becomes a label for each case."""
        if not truth.is_table:
            return truth
        if not truth.holds_flags:
            raise FaultCode.BAD_ARGUMENT.error(
                "truth has two dimensions, and holds more than 0 and 1. Give a label for each case, or a "
                "column of 0 and 1 for each label. Are `truth` and `models` the right way round?"
            )
        self._classes = self._classes or [str(name) for name in truth.values.columns]
        if (truth.values.sum(axis=1) != 1).any() or self._config.get("task") == "multilabel":
            return truth
        self._truth = truth
        labels = np.array(self._column_classes(truth))[truth.values.to_numpy().argmax(axis=1)]
        return Argument(truth.name, pd.Series(labels), truth.index)

    def document(self, models: Mapping[Any, Any], data: Any) -> dict[str, Any]:
        if not models:
            raise FaultCode.BAD_ARGUMENT.error(
                'models is empty. Give each model its answers, as in {"forest": labels}.'
            )
        others = None if data is None else as_data(data)
        keys = {name: self._model_keys(f"models[{name!r}]", given, others) for name, given in models.items()}
        arrays = [each for model in keys.values() for each in model.values() if isinstance(each, Argument)]
        given = [*as_list(self._truth), *arrays, *as_list(others)]
        if not given:
            raise FaultCode.BAD_ARGUMENT.error("truth is None, and no model has an array of answers.")
        self._index, size = shared_index(given), len(given[0].values)
        sources = [{**self._source(f"models[{name!r}]", keys[name]), "name": name} for name in models]
        document: dict[str, Any] = self._config | {"models": sources}
        if self._truth:
            document["test_set"] = self._source("truth", {"truth": self._truth})
        else:
            sources[:] = [each if "correct" in each else each | {"truth": False} for each in sources]
        repeated = repeated_cases(self._truth, list(keys.values()), others, self._index)
        ids = repeated.ids if repeated else self._case_names(others)
        if not self._truth and ids is None:
            ids = np.arange(size)  # With no test set to follow, only ids pair the models.
        joined_by_id = sources if repeated or not self._truth else []
        for source in (*as_list(document.get("test_set")), *joined_by_id):
            if "file" in source and ids is not None:
                source["file"]["id"] = ids
        if repeated and self._truth:
            document["test_set"]["file"] = _named("truth", repeated.once(document["test_set"]["file"]))
        if others and not self._truth:
            others = replace(others, values=others.values.assign(id=ids))
        if others and repeated:
            others = replace(others, values=repeated.once(others.values))
        return document | self._attributes(others, size)

    def _attributes(self, data: Argument | None, size: int) -> dict[str, Any]:
        keys = [key for key in KEYS_OF_OTHER_COLUMNS if self._config.get(key, False) is not False]
        for key in keys:
            if getattr(self._config[key], "shape", ())[:1] == (size,):
                raise FaultCode.BAD_ARGUMENT.error(
                    f"`{key}` takes the names of columns, not their values. Put those in `data`."
                )
        keys = [key for key in keys if not _is_empty(self._config[key])]
        if keys and data:
            return {"attributes": {"file": _named("data", data.values), "id": False if self._truth else "id"}}
        if keys and keys != ["examples"]:
            raise FaultCode.BAD_ARGUMENT.error(
                f"`{keys[0]}` needs other columns. Give them as `data`, a DataFrame."
            )
        return {}

    def _case_names(self, data: Argument | None) -> Any:
        """Examples name a case by the column `id`, or else by its label in the index."""
        ids = pd.Index(data.values["id"]) if data and "id" in data.values else self._index
        is_usable = ids is not None and ids.nlevels == 1 and ids.is_unique and not ids.hasnans
        return ids.to_numpy() if is_usable else None

    def _model_keys(self, name: str, given: Any, data: Argument | None) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            answer = as_argument(name, given)
            return {self._role_of(answer): answer}
        for key in given.keys() & {"file", "tune_on", "truth", "where"}:
            raise FaultCode.BAD_ARGUMENT.error(
                f"{name}[{key!r}]: compare() has no such key. Use cmreport.evaluate(config)."
            )
        keys = dict(given)
        for key in (*_ARRAY_KEYS, *self._measures):
            value, place = given.get(key), f"{name}[{key!r}]"
            if key == "repeats" and value is not None:
                if not isinstance(value, Mapping) or value.get("column") is None:
                    raise FaultCode.BAD_ARGUMENT.error(
                        f"{place} must say which repeat each row is, and of what kind: "
                        '{"column": seeds, "kind": "retrained"}.'
                    )
                keys[key] = {**value, "column": REPEAT}
                key, value, place = REPEAT, value["column"], f"{place}['column']"
            if value is not None:
                is_column = isinstance(value, str) and data is not None and value in data.values
                keys[key] = as_argument(place, data.values[value] if data and is_column else value)
        return keys

    def _role_of(self, answer: Argument) -> str:
        """Whether an answer is a model's `prediction`, `score` or `scores`."""
        values = answer.values
        if answer.holds_flags and not self._is_multilabel and (values.sum(axis=1) != 1).any():
            raise FaultCode.BAD_ARGUMENT.error(
                f"{answer.name} has several columns of 0 and 1, and not one 1 in each row, so they are no "
                "class scores. Give each column of answers as a model of its own."
            )
        if answer.is_table:
            return "prediction" if self._is_multilabel and answer.holds_flags else "scores"
        has_fractions = values.dtype.kind == "f" and bool((values.dropna() % 1 != 0).any())
        # Grades such as 0.5 and 1.5 are labels, if the truth has them.
        are_labels = not has_fractions or (
            self._truth and not self._is_multilabel and values.dropna().isin(self._truth.values).all()
        )
        return "prediction" if are_labels else "score"

    def _source(self, name: str, keys: dict[str, Any]) -> dict[str, Any]:
        """The same keys, with the arrays moved into a DataFrame."""
        columns: dict[str, Any] = {}
        source = dict(keys)
        for key, array in keys.items():
            if not isinstance(array, Argument):
                continue
            if array.is_table != (key == "scores") and not (self._is_multilabel and key != "scores"):
                wanted = "a column for each class" if key == "scores" else "one value for each case"
                other = "score" if key == "scores" else "scores"
                raise FaultCode.BAD_ARGUMENT.error(
                    f"{array.name} must have {wanted}. Is it the model's `{other}`?"
                )
            if array.is_table:
                names = {label: f"{key} for {label}" for label in self._column_classes(array)}
                columns |= {name: array.values.iloc[:, place] for place, name in enumerate(names.values())}
                source[key] = names if key == "scores" else f"{key} for {{class}}"
            else:
                source[key] = key
                columns[key] = self._spelled_as_truth(array.values) if key == "prediction" else array.values
        for key in (REPEAT, *self._measures):
            source.pop(key, None)
        if columns:
            frame = pd.DataFrame(columns, copy=False)
            has_labels = self._index is not None and self._index.nlevels == 1
            source["file"] = _named(name, frame.set_axis(self._index.rename(None)) if has_labels else frame)
        return source

    def _spelled_as_truth(self, labels: Any) -> Any:
        """Booleans as 0 and 1, or the reverse, so that `scores > 0.5` answers a truth of 0 and 1."""
        truth = self._truth.values if self._truth else labels
        if self._is_multilabel or (labels.dtype.kind == "b") == (truth.dtype.kind == "b"):
            return labels
        if all(each.dropna().isin([0, 1]).all() for each in (labels, truth)):
            return labels.astype("boolean" if truth.dtype.kind == "b" else "Int8")
        return labels

    def _column_classes(self, table: Argument) -> list[str]:
        """The class of each column: by its name, by `classes`, or by the only order that makes sense."""
        width = table.values.shape[1]
        known = self._classes or self._truth_labels()
        names = [str(name) for name in table.values.columns]
        if names != [str(place) for place in range(width)]:
            named, wanted = set(map(folded, names)), set(map(folded, known))
            if named >= wanted and len(named) == width:
                return names
            if named & wanted:
                raise FaultCode.BAD_ARGUMENT.error(
                    f"{table.name} has the columns {listed(names)}, but the classes are {listed(known)}. "
                    "Name a column after each class, or give .to_numpy() in the order of `classes`."
                )
        if len(known) == width and (self._classes or self._has_one_order(known)):
            return known
        numbers = [str(place) for place in range(width)]
        if not self._classes and (not known or "0" in known) and set(known) <= set(numbers):
            return numbers
        if self._classes:
            raise FaultCode.BAD_ARGUMENT.error(
                f"{table.name} has {width:,} columns, and `classes` lists {len(known):,}. "
                "List the class of each column, in order."
            )
        raise FaultCode.BAD_ARGUMENT.error(
            f"{table.name} has {width:,} columns, and it is not clear which is for which of {listed(known)}. "
            "Give `classes` in the order of the columns, such as classes=model.classes_."
        )

    def _truth_labels(self) -> list[str]:
        labels = self._truth.values.explode().dropna().unique() if self._truth else ()
        return sorted({canonical(str(label)) for label in labels}, key=natural_key)

    def _has_one_order(self, labels: list[str]) -> bool:
        """Whether every likely order of the labels is the same.

        scikit-learn puts Z before a, and "10" before "2".
        """
        assert self._truth
        truth = self._truth.values
        if isinstance(truth.dtype, pd.CategoricalDtype):
            declared = [canonical(str(label)) for label in truth.cat.categories]
            if [label for label in declared if label in labels] != labels:
                return False
        return not isinstance(truth.explode().dropna().iloc[0], str) or labels == sorted(labels)


def _is_empty(value: Any) -> bool:
    return hasattr(value, "__len__") and not len(value)


def _plain_list(classes: Any) -> list[Any]:
    return list(classes.tolist() if hasattr(classes, "tolist") else classes)


def _named(name: str, frame: Any) -> Any:
    named = frame.copy(deep=False)
    named.attrs = {FRAME_NAME: name}
    return named


def _in_callers_words(fault: Fault, models: list[Any]) -> Fault:
    """A fault of the config, for one who wrote a call and no config."""
    if isinstance(fault.place, ConfigPlace):
        path = fault.place.path
        if fault.code == FaultCode.UNKNOWN_KEY and len(path) == 1:
            fault = fault._replace(problem="unknown argument.")
        fault = fault._replace(place=_argument_at(path, models))
    if fault.column in ("truth", REPEAT, *_ARRAY_KEYS):  # The caller gave an array, and never named a column.
        fault = fault._replace(column="")
    if fault.code == FaultCode.MISSING_ATTRIBUTE:
        fault = fault._replace(fix="Correct the name, or add it to `data`, with one value for each case.")
    if fault.code == FaultCode.NO_THRESHOLD or fault.keys & {"score_type", "label_map"}:
        fix = 'A model takes such keys in a mapping: {"scores": logits, "score_type": "logit"}.'
        fault = fault._replace(fix=fix)
    return fault.with_keys_as(lambda key, value: f'{key}="{value}"')


def _argument_at(path: tuple[str | int, ...], models: list[Any]) -> str:
    match path:
        case ("models", int(place), *keys):
            return f"models[{models[place]!r}]" + "".join(f"[{key!r}]" for key in keys)
    return ".".join(map(str, path))
