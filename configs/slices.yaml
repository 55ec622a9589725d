# Where does each model fail? The search tries the patients' own measurements. Nothing is planted: the model
# without blood tests has a real blind spot, since it cannot see triglycerides.
title: Progression of diabetes, with and without blood tests
positive: fast
test_set: {file: ../sample_data/diabetes/patients.csv, truth: progression}
defaults: {score: p_fast}
models:
  - {name: full, file: ../sample_data/diabetes/full.csv}
  - {name: no blood tests, file: ../sample_data/diabetes/no_blood_tests.csv}
baseline: full
slices: true
examples: {show: [log_triglycerides, bmi]}
about:
  dataset: Diabetes (Efron et al. 2004), five-fold cross-validation
  purpose: Say whether the disease will progress more in a year than the median patient's.
output: {dir: ../reports/slices}
