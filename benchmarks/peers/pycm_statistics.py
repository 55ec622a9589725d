"""PyCM's matrix and all its statistics, from labels, as JSON. Arguments: CSV, output folder."""

import sys

import pandas as pd
from pycm import ConfusionMatrix

source, out = sys.argv[1:]
cases = pd.read_csv(source)
matrix = ConfusionMatrix(cases["y_true"].to_numpy(), cases["y_pred"].to_numpy())
saved = matrix.save_obj(f"{out}/results", save_stat=True, save_vector=False)
if not saved["Status"]:
    sys.exit(saved["Message"])
