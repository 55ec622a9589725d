# Tonight's model against the last one that passed. The very first run needs --first-run.
# `python sample_data/replay_nights.py` runs this once for each of the fourteen sample nights.
title: Nightly check of a digit classifier
models:
  - {name: tonight, file: ../sample_data/nightly/night-14.csv}
  - name: last passed
    from_history: {model: tonight, run: last_passed}
history: ../reports/nightly/history.sqlite
gates:
  # These tell a regression from the noise of retraining.
  - {metric: accuracy, no_significant_drop: 0}
  - {metric: macro_f1, no_significant_drop: 0}
  # A floor catches slow decay, which no single night shows.
  - {metric: accuracy, min: 0.95}
  - {metric: cases, min: 800}
about:
  dataset: Handwritten digits, replayed sample nights with a regression injected on night 11
  limitations: >-
    The nights are simulated by retraining a random forest with a new seed. On night 11 the bottom row
    of each test image was blanked on purpose. The test set grows from 800 to 1,000 images on night 6.
output:
  dir: ../reports/nightly
  formats: [html, pdf, json, markdown, junit]
