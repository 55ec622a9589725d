"""seqeval's report of entities, from a row for each token. Arguments: CSV, output folder."""

import json
import sys
from pathlib import Path

import pandas as pd
from seqeval.metrics import classification_report

source, out = sys.argv[1:]
tokens = pd.read_csv(source)
starts = tokens.index[tokens["sentence"].diff() != 0].tolist()
truth, answers = (
    [tags[start:end] for start, end in zip(starts, [*starts[1:], len(tags)], strict=True)]
    for tags in (tokens["y_true"].tolist(), tokens["y_pred"].tolist())
)
report = classification_report(truth, answers, output_dict=True)
Path(out, "report.json").write_text(json.dumps(report, default=float))
