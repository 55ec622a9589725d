# The textbook example in a house style. docs/reports.md lists the blocks and variables.
title: A confusion matrix, in a house style
models:
  - name: classifier
    counts: {tp: 40, fn: 110, fp: 130, tn: 120}
report:
  paper: Letter
  accent: "#6b2d84"
  logo: house_style/logo.svg
  templates: house_style
  sections: [matrices, metrics, glossary]
output: {dir: ../reports/house_style}
