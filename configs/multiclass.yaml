# Ten classes. Each file has y_true, y_pred and a probability for each class.
title: Handwritten digits, three classifiers compared
defaults: {scores: "p_{class}"}
models:
  - {name: logistic, file: ../sample_data/digits/logistic.csv}
  - {name: random forest, file: ../sample_data/digits/random_forest.csv}
  - {name: decision tree, file: ../sample_data/digits/decision_tree.csv}
baseline: logistic
about:
  dataset: Optical Recognition of Handwritten Digits, held-out images
output: {dir: ../reports/multiclass}
