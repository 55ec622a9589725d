"""Which model wins, if any. Among three or more, `Results.best` alone decides, whichever is the baseline."""

from cmreport.results.conclusion import Answer, AnswerCode
from cmreport.results.index import ResultsIndex


def plain_answer(index: ResultsIndex) -> Answer:
    others = [name for name in index.ranked if name in index.against_baseline]
    if not index.task.has_truth:
        drift = index.metric(index.focus, "psi")
        code: AnswerCode = "shifted" if drift and drift["low"] else "unlabelled"
        return {"code": code, "models": [index.focus], "leader": None}
    if not others:
        return {"code": "one_model", "models": [index.focus], "leader": None}
    if len(index.models) == 2:
        row = index.versus_baseline(others[0], index.primary.key)
        return {"code": (row and row["verdict"]) or "no_verdict", "models": others, "leader": others[0]}
    better = [name for name in others if index.verdict_of(name) == "better"]
    # A model that could not be tested is not ruled out, but neither is it shown to be among the best.
    best = [name for name in index.results.best if name not in others or index.verdict_of(name)]
    best = best if index.results.best else better  # The first release did not store the best.
    return {"code": _of_many(index, best, better), "models": best, "leader": (better or others)[0]}


def _of_many(index: ResultsIndex, best: list[str], better: list[str]) -> AnswerCode:
    if len(best) == len(index.results.best) == 1 and all(map(index.verdict_of, index.against_baseline)):
        return "best"
    if best and set(best) <= set(better):
        return "beat_baseline"
    if len(best) == len(index.models):
        return "all_alike"
    asks_about_baseline = "baseline" in index.results.config and index.results.baseline in best
    return "leaders" if len(best) > 1 and (better or not asks_about_baseline) else "none_better"


def winners_of(index: ResultsIndex, answer: Answer) -> list[str]:
    """The models that the answer favours over the baseline."""
    names = answer["models"] if answer["code"] in ("better", "best", "beat_baseline") else []
    return [name for name in names if name != index.results.baseline]
