# Two taggers, judged by whole entities. `python sample_data/make_up.py` writes the data.
title: Two entity taggers (made-up data)
task: entities
defaults: {file: ../build/made_up/sentences.csv, truth: tag, sentence: sentence}
models:
  - {name: small tagger, prediction: small}
  - {name: large tagger, prediction: large}
examples: {show: [word]}
about:
  dataset: 500 made-up sentences. The taggers' mistakes were drawn at random.
output:
  dir: ../reports/entities
