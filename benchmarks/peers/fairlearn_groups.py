"""MetricFrame on eleven of cmreport's metrics, without intervals. Arguments: CSV, output folder."""

import sys

import pandas as pd
from fairlearn.metrics import MetricFrame, selection_rate, true_negative_rate
from sklearn import metrics

METRICS_BY_COLUMN = {
    "y_pred": {
        "accuracy": metrics.accuracy_score,
        "sensitivity": metrics.recall_score,
        "specificity": true_negative_rate,
        "precision": metrics.precision_score,
        "f1": metrics.f1_score,
        "mcc": metrics.matthews_corrcoef,
        "selection_rate": selection_rate,
    },
    "y_score": {
        "auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "brier": metrics.brier_score_loss,
        "log_loss": metrics.log_loss,
    },
}

source, out = sys.argv[1:]
cases = pd.read_csv(source)
for column, functions in METRICS_BY_COLUMN.items():
    frame = MetricFrame(
        metrics=functions, y_true=cases["y_true"], y_pred=cases[column], sensitive_features=cases["group"]
    )
    gaps = pd.DataFrame({"overall": frame.overall, "difference": frame.difference(), "ratio": frame.ratio()})
    pd.concat([frame.by_group, gaps.T]).to_json(f"{out}/{column}.json")
