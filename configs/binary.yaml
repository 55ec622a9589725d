# Three classifiers on the same cases. The truth is in a file of its own, joined by id.
title: Breast mass diagnosis, three classifiers compared
positive: malignant
test_set: {file: ../sample_data/breast_cancer/cases.csv, truth: diagnosis}
defaults: {score: p_malignant}
models:
  - {name: naive Bayes, file: ../sample_data/breast_cancer/naive_bayes.csv}
  - {name: random forest, file: ../sample_data/breast_cancer/random_forest.csv}
  - {name: logistic, file: ../sample_data/breast_cancer/logistic.csv}
baseline: naive Bayes
about:
  dataset: Breast Cancer Wisconsin (Diagnostic), five-fold cross-validation
  limitations: The intervals cover the sampling of cases, not the variation between retrained models.
output: {dir: ../reports/binary}
