# Four counts are enough: no file of cases is needed.
title: A confusion matrix, worked by hand
models:
  - name: classifier
    counts: {tp: 40, fn: 110, fp: 130, tn: 120}
output: {dir: ../reports/textbook}
