# Is the longer prompt worth its price? `python sample_data/make_up.py` writes the data.
title: Two prompts, graded pass or fail (made-up data)
defaults: {correct: grade}
models:
  - {name: short, file: ../build/made_up/short.csv}
  - {name: step by step, file: ../build/made_up/step_by_step.csv}
measures: {cost_cents: lower, latency_ms: lower}
groups: [topic]
about:
  dataset: 600 made-up questions. No language model was run.
output:
  dir: ../reports/graded
  formats: [html, pdf, json, markdown]
