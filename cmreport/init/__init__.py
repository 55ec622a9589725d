"""What `cmreport init` and `cmreport compare` guess. `guess.py` takes the steps in order:

1. `files.py` and `told.py` hold the arguments and the flags. `opening.py` reads each file's first rows.
2. `matrices.py`, `counts.py` and `foreign/` recognise matrices, counts and other tools' layouts.
3. `siblings.py` joins the files of one model, and `tables.py` tells the test set from the rest.
4. `roles.py`, `truths.py`, `answers.py` and `ids.py` find the truth, each model's answers, and the ids.
5. `long_files.py` splits a file that holds several models or repeats.
6. `models.py` and `model_keys.py` write the keys, `offers.py` the optional ones, and `unused.py` the rest.

A column's values count for more than its name. A rule belongs here only if a whole kind of file needs it, or
if without it a wrong report would bear no CHECK. Anything else is a question that names its flag.
"""
