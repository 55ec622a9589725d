# Whom does a screening tool select? There is no truth. `python sample_data/make_up.py` writes the data.
title: Selection audit of a screening tool (made-up data)
models:
  - name: screening tool
    file: ../build/made_up/applicants.csv
    truth: false
    score: score
    score_type: raw
    threshold: median
groups:
  - &sex {column: sex, protected: true, unknown: [declined]}
  - &race {column: race, protected: true, unknown: [declined]}
  - [*sex, *race]
min_group_share: 0.02
about:
  dataset: 4,000 made-up applicants. The scores of one category were lowered on purpose.
output:
  dir: ../reports/hiring
