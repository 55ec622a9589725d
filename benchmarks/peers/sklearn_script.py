"""The script to beat: one PDF page from pandas and scikit-learn. Arguments: CSV, output folder."""

import sys

import matplotlib.pyplot as plt
import pandas as pd
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay

source, out = sys.argv[1:]
cases = pd.read_csv(source)
truth, answer, score = cases["y_true"], cases["y_pred"], cases["y_score"]

figure, axes = plt.subplots(3, 2, figsize=(8.27, 11.69))
text, matrix, roc, precision_recall, det, calibration = axes.flat
text.axis("off")
text.text(0, 0.5, metrics.classification_report(truth, answer), family="monospace", size=7)
metrics.ConfusionMatrixDisplay.from_predictions(truth, answer, ax=matrix)
metrics.RocCurveDisplay.from_predictions(truth, score, ax=roc)
metrics.PrecisionRecallDisplay.from_predictions(truth, score, ax=precision_recall)
metrics.DetCurveDisplay.from_predictions(truth, score, ax=det)
CalibrationDisplay.from_predictions(truth, score, n_bins=10, ax=calibration)
figure.savefig(f"{out}/report.pdf")
