# For which cases does the model fail? The groups are two of the data set's own measurements.
title: Audit of a breast mass classifier
positive: malignant
test_set: {file: ../sample_data/breast_cancer/cases.csv, truth: diagnosis}
defaults: {score: p_malignant}
models:
  - {name: naive Bayes, file: ../sample_data/breast_cancer/naive_bayes.csv}
  - {name: random forest, file: ../sample_data/breast_cancer/random_forest.csv}
baseline: naive Bayes
primary_metric: sensitivity
groups:
  - &radius {column: nucleus_radius, bins: [13, 15]}
  - &texture {column: nucleus_texture, bins: [20]}
  - [*radius, *texture]
about:
  dataset: Breast Cancer Wisconsin (Diagnostic), five-fold cross-validation
  purpose: Tell malignant from benign masses by the cell nuclei in a fine needle aspirate.
  limitations: >-
    The data set records nothing about the patients, so this audit says nothing about age, ethnicity
    or hospital. Both grouping columns are also inputs of the models. The intervals cover the sampling
    of cases, not the variation between retrained models.
  reviewers: [Model owner, Clinical reviewer, Statistician]
output:
  dir: ../reports/audit
  formats: [html, pdf, json, csv, cases]
