"""`cmreport check` and `cmreport schema`."""

import json
from pathlib import Path

from cmreport.cli.start import check, schema
from tests.inputs.helpers import write
from tests.support import command

CONFIG = """\
test_set: {file: truth.csv}
missing_prediction: drop
groups: [site]
models:
  - {name: old, file: old.csv}
  - {name: new, file: new.csv, threshold: 0.7}
  - {name: paper, counts: {tp: 1, fn: 2, fp: 3, tn: 4}}
"""


def write_files():
    write("truth.csv", "Labels / id;y_true;site / 1;yes;x / 2;no;y / 3;no;y")
    write("old.csv", "id,y_pred / 2,no / 1,no")
    write("new.csv", "y_score / 0.9 / 0.2 / 0.4")
    return Path(write("c.yaml", CONFIG))


def test_check_says_what_it_understood_and_writes_nothing(capsys):
    config = write_files()
    before = set(Path().iterdir())
    check(config)
    said = capsys.readouterr()
    lines = [" ".join(line.split()) for line in said.out.splitlines()]
    for expected in [
        "Task binary",
        "Classes 2: 'no', 'yes'",
        "Positive 'yes', by default",
        "Groups 2 by 'site'",
        "file truth.csv: utf-8 text, separated by ';', header on line 2",
        "rows 3 read, 1 without a prediction, 2 used",
        "joined to the test set by id",
        "joined to the test set by position",
        "prediction column 'y_pred'",
        "scores column 'y_score', as probability",
        "threshold 0.7",
        "by truth 'no' 1, 'yes' 1",
        "compared with 'old', paired on 2 cases",
        "counts tp 1, fn 2, fp 3, tn 4",
        "compared with 'old', unpaired",
    ]:
        assert expected in lines
    assert "matched by their order" in said.err
    assert set(Path().iterdir()) == before


def test_check_reports_the_faults_of_every_file_at_once():
    write("a.csv", "y_true,guess / 1,1")
    write("b.csv", "y_true,y_pred / 1,1 / 1,1,1")
    write("c.csv", "y_true,y_score / 1,0.5 / 0,7")
    models = ", ".join(f"{{name: {name}, file: {name}.csv}}" for name in "abcd")
    done = command("check", write("c.yaml", f"models: [{models}]"), "--set", "models.3.file=none*.csv")
    assert done.returncode == 2
    for expected in ("a.csv has no column 'y_pred'", "b.csv, line 3", "c.csv, line 3", "none*.csv"):
        assert expected in done.stderr


def test_schema_prints_json(capsys):
    schema()
    assert json.loads(capsys.readouterr().out)["required"] == ["models"]


def test_check_shows_what_was_read_of_free_answers_and_what_was_not(capsys):
    rows = ["1,cat,It is a cat", "2,dog,No idea", "1,cat,Not a cat but a DOG", "2,dog,dog"]
    write("m.csv", "seed,id,y_true,reply" + "".join(f" / {at // 2},{row}" for at, row in enumerate(rows)))
    keys = "prediction: {column: reply, find: last}, repeats: {column: seed, kind: resampled}"
    check(Path(write("c.yaml", f"missing_prediction: wrong / models: [{{name: m, file: m.csv, {keys}}}]")))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {
        "read 'cat' from 'It is a cat'",
        "'dog' from 'Not a cat but a DOG'",
        "not read 1 of the answers, most often 'No idea' (1)",
        "repeats 2 by 'seed', resampled: '0', '1'",
    } <= set(lines)
