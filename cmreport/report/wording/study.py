"""What the intervals cover, and what more it would take to settle a comparison."""

from cmreport.report.language import _, joined, ngettext
from cmreport.report.view import View
from cmreport.results.rows import Comparison, ModelRow

_WORTH_PURSUING = 0.3
"""With a higher p-value, the size of a difference is too doubtful to plan a study on."""


def repeats(model: ModelRow) -> str:
    """Such as "5 seeds" or "10 repeats of 5 folds". Empty for a model that was tested once."""
    count, kind = model.get("repeats", 1), model.get("repeat_kind")
    if "folds" in model:
        folds = ngettext("{count} fold", "{count} folds", model["folds"])
        if kind is None:
            return folds
        return ngettext("{count} repeat of {folds}", "{count} repeats of {folds}", count, folds=folds)
    if kind == "retrained":
        return ngettext("{count} seed", "{count} seeds", count)
    if kind == "readers":
        return ngettext("{count} reader", "{count} readers", count)
    return ngettext("{count} answer", "{count} answers", count) if kind else ""


def coverage(view: View, model: str) -> str:
    """Such as "5 seeds × 1,000 cases". Empty for a model that was tested once."""
    record = view.models[model]
    slots = {"repeats": repeats(record), "cases": ngettext("{count} case", "{count} cases", record["cases"])}
    if not slots["repeats"]:
        return ""
    return _("{cases} in {repeats}", **slots) if "folds" in record else _("{repeats} × {cases}", **slots)


def uncovered(view: View) -> str:
    """Names the models that were fitted once, in a report whose other intervals cover retraining."""
    kinds = {name: model.get("repeat_kind") for name, model in view.models.items()}
    once = [name for name, kind in kinds.items() if kind not in ("retrained", "readers")]
    single = [name for name in once if "folds" not in view.models[name]]
    if not single or not {"retrained", "readers"} & {*kinds.values()}:
        return ""
    return ngettext(
        "{models} was trained once, so the intervals do not show how much another training would differ.",
        "{models} were each trained once, so the intervals do not show how much another training would "
        "differ.",
        len(single),
        models=joined(view.called(name) for name in single),
    )


def are_readers(view: View, *models: str) -> bool:
    return any(view.models[name].get("repeat_kind") == "readers" for name in models)


def what_to_add(view: View, retraining_share: float, *models: str) -> str:
    if retraining_share <= 0.5:
        return _("More cases")
    return _("More readers") if are_readers(view, *models) else _("More seeds")


def to_settle(view: View, row: Comparison) -> str:
    """A sentence for an inconclusive verdict, or nothing."""
    if "cases_to_settle" not in row:
        return ""
    cases = row["cases_to_settle"]
    if cases is not None and (row["p_value"] or 0) < _WORTH_PURSUING:
        slots = view.slots(cases=cases)
        return _("If this difference is real, about {cases} cases in all would show it.", **slots)
    if cases is not None or "retraining_share" not in row:
        return ""
    if are_readers(view, row["model"], row["baseline"]):
        return _("More test cases will not help, since the readers differ so much. Add readers.")
    return _("Results vary between trainings, so more test cases will not help. Train each model more times.")
