# The config that the recipes run. predictions.csv has the columns id, y_true and y_pred.
title: Nightly evaluation
history: history/runs.sqlite
models:
  - {name: last good night, from_history: {model: tonight, run: last_passed}}
  - {name: tonight, file: predictions.csv}
gates:
  - {metric: accuracy, no_significant_drop: 0}
  # A test cannot see a slow decline. A floor can: set it to what you can accept.
  - {metric: accuracy, min: 0.8}
output:
  formats: [html, pdf, json, markdown, junit]
