# A decision: which model, at which threshold, when a miss costs far more than a false alarm.
title: Screening for malignant breast masses
positive: malignant
defaults:
  file: ../sample_data/breast_cancer/screening.csv
  truth: diagnosis
  where: {split: test}
  # The threshold is chosen on other cases than those it is judged on.
  threshold: {sensitivity: 0.99}
  tune_on:
    where: {split: validation}
models:
  - {name: random forest, score: p_random_forest}
  - {name: logistic, score: p_logistic}
baseline: random forest
primary_metric: sensitivity
costs: {fn: 50, fp: 1}
target_prevalence: 0.1
gates:
  - {metric: sensitivity, min: 0.95, use: bound}
  - {metric: specificity, min: 0.8}
  - {metric: specificity, non_inferior: 0.05}
about:
  dataset: Breast Cancer Wisconsin (Diagnostic), test split
  purpose: Refer suspicious masses for further examination, missing as few cancers as possible.
  limitations: The costs, the prevalence and the gates' limits are examples, not clinical guidance.
output: {dir: ../reports/screening}
