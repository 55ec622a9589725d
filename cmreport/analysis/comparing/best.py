"""The models that the cases do not rule out as the best."""

from collections.abc import Sequence
from math import isnan

from cmreport.analysis.comparing.pairing import Pairing
from cmreport.analysis.models.measured import MeasuredModel
from cmreport.results.rows import Comparison
from cmreport.stats.base import Difference
from cmreport.stats.metrics.declaration import Metric


def best_models(models: Sequence[MeasuredModel], metric: Metric, compared: Sequence[Comparison]) -> list[str]:
    """Best first. A model is left out when a rival beats it, at a level that allows for all its rivals."""
    key = metric.key, None
    values = {
        model: estimate.value * metric.direction
        for model in models
        if (estimate := model.estimates(None).get(key)) and not isnan(estimate.value)
    }
    ranked = sorted(values, key=lambda model: -values[model])
    known = {
        (row["baseline"], row["model"]): Difference(row["difference"], p_value=row["p_value"])
        for row in compared
        if (row["metric"], row["class"]) == key and row["group"] is None and row["p_value"] is not None
    }
    known |= {(later, earlier): each.mirrored() for (earlier, later), each in known.items()}
    alpha = round(1 - models[0].context.level, 12) / max(len(ranked) - 1, 1)

    def beats(rival: MeasuredModel, model: MeasuredModel) -> bool:
        found = known.get((model.name, rival.name))
        found = found or Pairing(model, rival).differences(None, [metric], False).get(key, Difference())
        return found.value * metric.direction > 0 and found.p_value < alpha

    return [
        model.name
        for place, model in enumerate(ranked)
        if not any(beats(rival, model) for rival in ranked[:place])
    ]
