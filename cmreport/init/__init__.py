"""What `cmreport init` guesses, and what `cmreport check` describes (in `description.py`).

`guess.py` takes the steps of `init` in order:

1. `files.py` and `told.py` hold the arguments and the flags.
   `opening.py` finds how to read each file, and `heads.py` holds its first rows.
2. `matrices.py`, `counts.py` and `foreign/` recognise matrices, counts and other tools' layouts.
3. `tables.py` tells the test set from the models' files, and puts folds and seeds together.
4. `truths.py`, `answers.py` and `ids.py` find the truth, each model's answers, and the ids.
5. `long_files.py` splits a file that holds several models or repeats.
6. `source_keys.py` and `model_keys.py` write a model's keys, and `offers.py` the optional ones.
7. `unused.py` lists the columns that were left out.

Each step adds keys to a `Proposal`; the one called `top` is the config's top level. A column's values count
for more than its name. A run makes none of these guesses: it finds only separators and headers.
"""
