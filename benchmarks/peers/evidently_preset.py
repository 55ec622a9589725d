"""Evidently's classification preset, as HTML and JSON. Arguments: CSV, output folder."""

import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset

source, out = sys.argv[1:]
task = BinaryClassification(target="y_true", prediction_labels="y_pred", prediction_probas="y_score")
cases = Dataset.from_pandas(pd.read_csv(source), data_definition=DataDefinition(classification=[task]))
snapshot = Report([ClassificationPreset()]).run(cases)
snapshot.save_html(f"{out}/report.html")
snapshot.save_json(f"{out}/results.json")
