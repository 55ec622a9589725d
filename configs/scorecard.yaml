# A score that has no threshold. `python sample_data/make_up.py` writes the data.
title: Validation of a credit scorecard (made-up data)
models:
  - {name: scorecard, file: ../build/made_up/loans.csv, truth: defaulted, score: pd, threshold: false}
groups: [grade]
about:
  dataset: 6,000 made-up loans. Grade D defaults more often than its scores say, on purpose.
output:
  dir: ../reports/scorecard
