"""The paths that only large inputs take give the results of the plain ones."""

import pytest

import cmreport
from cmreport.inputs.formats.delimited import DelimitedReader
from tests.report import examples


def treat_everything_as_large(monkeypatch):
    for module in ("inputs.ids", "inputs.join", "analysis.models.measured"):
        monkeypatch.setattr(f"cmreport.{module}.MANY_ROWS", 1)
    monkeypatch.setattr("cmreport.inputs.scan._LARGE_FILE", 1)
    monkeypatch.setattr(DelimitedReader, "block_bytes", 512)


def shuffled_files(folder, models):
    table = examples.binary(models, groups=3)["defaults"]["file"].rename_axis("id")
    for number in range(models):
        own = table[["y_true", "site", f"p{number}"]].rename(columns={f"p{number}": "y_score"})
        own.sample(frac=0.95, random_state=number).to_csv(folder / f"m{number}.csv")
    entries = [{"name": f"m{each}", "file": str(folder / f"m{each}.csv")} for each in range(models)]
    return {"positive": "ill", "groups": ["site"], "models": entries, "compare": "all"}


@pytest.mark.parametrize("models", [1, 3])
def test_two_cores_give_the_results_of_one(tmp_path, monkeypatch, models):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    config = shuffled_files(tmp_path, models)
    expected = cmreport.evaluate(config).to_json()
    treat_everything_as_large(monkeypatch)
    assert cmreport.evaluate(config).to_json() == expected


@pytest.mark.parametrize("models", [1, 3])
def test_faults_keep_their_lines_and_their_order(tmp_path, monkeypatch, models):
    config = shuffled_files(tmp_path, models)
    for path in tmp_path.glob("*.csv"):
        path.write_text(path.read_text() + "1,ill\n")
    treat_everything_as_large(monkeypatch)
    with pytest.raises(cmreport.InputError) as raised:
        cmreport.evaluate(config)
    assert all(f"m{number}.csv, line 382" in fault for number, fault in enumerate(raised.value.args))
    assert len(raised.value.args) == models
