# Each case has any number of labels: here, properties of a handwritten digit.
title: Properties of handwritten digits
task: multilabel
classes: [even, prime, square, large, looped]
test_set: {file: ../sample_data/digit_properties/labels.csv, truth: "{class}"}
defaults: {scores: "p_{class}"}
models:
  - {name: logistic, file: ../sample_data/digit_properties/logistic.csv}
  - {name: random forest, file: ../sample_data/digit_properties/random_forest.csv}
baseline: logistic
about:
  dataset: Optical Recognition of Handwritten Digits, held-out images
  purpose: Say whether a digit is even, prime, a square, large (7 to 9) or drawn with a loop (0, 6, 8, 9).
output: {dir: ../reports/multilabel}
