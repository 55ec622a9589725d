# A model in use, of whose cases only some get a label. `python sample_data/make_up.py` writes the data.
title: Twelve weeks of a fraud model (made-up data)
positive: fraud
models:
  - {name: fraud model, file: ../build/made_up/payments.csv}
missing_truth: estimate
primary_metric: sensitivity
groups:
  - {column: day, every: week}
about:
  dataset: 24,000 made-up payments. The model was weakened on purpose from the ninth week.
output:
  dir: ../reports/monitoring
