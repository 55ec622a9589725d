import gzip
import json
import os
import shutil
import threading
import zlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
import yaml
from pypdf import PdfWriter
from pypdf.generic import NameObject
from typer.testing import CliRunner

import cmreport
from cmreport import InputError, rendering
from cmreport.cli.app import app
from cmreport.verification import verify
from cmreport.verification.document import read_document
from tests.nightly.support import binary_rows, snapshot, write_csv
from tests.support import ORACLE, row

CONFIG = {
    "defaults": {"file": "binary.csv", "truth": "truth"},
    "models": [
        {"name": "a", "prediction": "pred_a", "score": "score_a"},
        {"name": "b", "score": "score_b", "threshold": {"recall": 0.9}},
    ],
    "baseline": "a",
    "gates": [{"metric": "auc", "min": 0.99}],
}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(ORACLE / "binary.csv", folder)
    (folder / "audit.yaml").write_text(yaml.safe_dump(CONFIG))
    cmreport.run(folder / "audit.yaml", formats=["json"])
    return folder


@pytest.fixture
def results(project):
    return project / "reports/audit/results.json"


def checked(document, config=None, settings=()):
    return verify(document, config, settings, announce=lambda line: None)


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def pdf_with(path, *attachments):
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    for name, content in attachments:
        writer.add_attachment(name, content)
    writer.write(path)
    return path


def test_the_last_line_names_an_input_that_has_changed(project, results):
    pd.read_csv(project / "binary.csv")[:-20].to_csv(project / "binary.csv", index=False)
    done = CliRunner().invoke(app, ["verify", str(results)], catch_exceptions=False)
    assert done.exit_code == 1
    assert done.stdout.endswith("The input is not what the report recorded: 'binary.csv'.\n")


def test_the_command_names_the_files_writes_nothing_and_says_what_it_checked(project, results):
    before = snapshot(project)
    done = CliRunner().invoke(app, ["verify", str(results)], catch_exceptions=False)
    assert (done.exit_code, done.stderr) == (0, f"Will read {project.resolve() / 'binary.csv'}\n")
    assert "not the visible pages" in done.stdout
    assert snapshot(project) == before
    edit(results, lambda content: content["run"].update(passed=True))
    done = CliRunner().invoke(app, ["verify", str(results)], catch_exceptions=False)
    assert (done.exit_code, done.stdout.splitlines()[0]) == (1, "passed: recorded true, recomputed false")


def with_other_pages(project, change, libraries=None):
    """A PDF with the true results attached, and the pages of changed ones."""
    folder = project / "reports/audit"
    edit(folder / "results.json", lambda content: content["libraries"].update(libraries or {}))
    edit(folder / "results.json", lambda content: content["config"].update(report={"length": "page"}))
    true = (folder / "results.json").read_bytes()
    edit(folder / "results.json", change)
    rendering.render(folder / "results.json", None, ["pdf"], [])
    writer = PdfWriter()
    writer.append(folder / "report.pdf")
    writer.add_attachment("results.json", true)
    writer.write(folder / "forged.pdf")
    return folder / "forged.pdf"


def test_a_real_pdf(project):
    settings = ["report.length=page", "title=模型", "report.language=fa"]
    cmreport.run(project / "audit.yaml", formats=["pdf"], settings=settings)
    outcome = checked(project / "reports/audit/report.pdf")
    assert (outcome.differences, outcome.has_checked_pages) == ([], True)
    assert "date and label" in outcome.uncheckable[0]


def test_a_pdf_that_was_rendered_in_another_style(results):
    rendering.render(results, None, ["pdf"], ["report.length=page", "report.language=it"])
    outcome = checked(results.with_name("report.pdf"))
    assert (outcome.differences, outcome.has_checked_pages) == ([], True)


@pytest.mark.parametrize("libraries", [{}, {"weasyprint": "1.0"}])
def test_a_number_that_was_changed_on_a_page(project, libraries):
    forged = with_other_pages(project, lambda content: accuracy(content).update(value=0.123), libraries)
    assert any("12.3" in line for line in checked(forged).differences)


def test_templates_run_only_when_the_users_config_names_them(project):
    (project / "style").mkdir()
    (project / "style/report.html").write_text("<html lang=en><title>T</title><p>{{ results.level }}</p>")
    settings = ["report.templates=style"]
    cmreport.run(project / "audit.yaml", formats=["pdf"], settings=settings)
    pdf = project / "reports/audit/report.pdf"
    assert "need their templates" in checked(pdf).unchecked[-1]
    assert checked(pdf, project / "audit.yaml", settings).has_checked_pages


def test_an_attachment_of_over_75_megabytes(project, results):
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    stream = writer.add_attachment("results.json", b"").pdf_object["/EF"]["/F"].get_object()
    stream.set_data(zlib.compress(results.read_bytes() + b" " * 80_000_000, 1))
    stream[NameObject("/Filter")] = NameObject("/FlateDecode")
    writer.write(project / "large.pdf")
    assert read_document(project / "large.pdf").results.baseline == "a"


def test_files_are_named_before_they_are_opened(results):
    def announce(line):
        (results.parents[2] / "binary.csv").write_text("changed once it was named")

    assert "SHA-256" in verify(results, None, [], announce).differences[0]


def test_a_changed_input_lists_its_hash_and_what_follows(project, results):
    frame = pd.read_csv(project / "binary.csv")
    frame.loc[0, "score_a"] = 0.123
    frame.to_csv(project / "binary.csv", index=False)
    first, *others = checked(results).differences
    assert first.startswith("input 'binary.csv': SHA-256")
    assert any("metric 'brier', model 'a'] value" in line for line in others)
    assert not any(line.startswith("metrics") and "model 'b'" in line for line in others)


def test_a_changed_hash_alone_is_a_difference(project, results):
    with (project / "binary.csv").open("a") as file:
        file.write("\n")
    assert len(checked(results).differences) == 1


def accuracy(content):
    return row(content["metrics"], model="a", metric="accuracy")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda content: accuracy(content).update(value=0.99), "model 'a'] value: recorded 0.99,"),
        (lambda content: accuracy(content).update(low=None), "low: recorded null"),
        (lambda content: accuracy(content).update(high=accuracy(content)["high"] + 1e-6), "high"),
        (lambda content: content["metrics"].append(accuracy(content)), "number 2]: recorded a row"),
        (lambda content: content["gates"].clear(), "recorded nothing"),
        (lambda content: content["gates"][0].update(status="passed"), "recomputed 'failed'"),
        (lambda content: content["cells"][0].update(count=content["cells"][0]["count"] + 1), "count"),
        (lambda content: content["curves"][0]["y"].reverse(), "curves"),
        (lambda content: content["inputs"][0].update(rows=10**6), "rows read"),
        (lambda content: content["inputs"].clear(), "not recorded"),
        (lambda content: content.update(title="\x1b[2J"), "recorded '\\x1b[2J'"),
    ],
)
def test_an_edited_result_is_the_one_difference(results, change, expected):
    edit(results, change)
    (difference,) = checked(results).differences
    assert expected in difference


def test_noise_and_versions_are_no_difference(results):
    def change(content):
        accuracy(content)["low"] *= 1 + 1e-12
        content["run"]["version"] = "0.0.1"

    edit(results, change)
    outcome = checked(results)
    assert outcome.differences == []
    assert "cmreport 0.0.1 then" in outcome.remarks[0]


def test_a_report_that_has_travelled(tmp_path, project, results, monkeypatch):
    (tmp_path / "inbox").mkdir()
    copy = tmp_path / "inbox/results.json"
    shutil.copy(results, copy)
    with pytest.raises(InputError, match=r"cannot find 'binary.csv'.*--config"):
        checked(copy)
    assert checked(copy, project / "audit.yaml").differences == []
    monkeypatch.chdir(project)
    assert checked(copy).differences == []


def test_a_renamed_input_is_known_by_its_hash(project, results):
    (project / "binary.csv").rename(project / "moved.csv")
    outcome = checked(results, project / "audit.yaml", ["defaults.file=moved.csv"])
    assert (outcome.differences, outcome.remarks) == (
        [],
        ["'moved.csv' has the hash recorded for 'binary.csv'."],
    )


def test_another_config_is_a_difference(project, results):
    found = checked(results, project / "audit.yaml", ["about.author=someone"]).differences
    assert [line.split(":")[0] for line in found] == ["config about"]


def test_every_kind_of_source_and_key_comes_back_from_the_embedded_config(tmp_path, monkeypatch):
    monkeypatch.setenv("PART", "part")
    rows = [(case, 0.3 + 0.3 * truth + case / 500) for case, truth, _ in binary_rows(wrong=[1])]
    write_csv(tmp_path / "part1.csv", "id,y_score", rows[:30])
    write_csv(tmp_path / "part2.csv", "id,y_score", rows[30:])
    write_csv(tmp_path / "tune.csv", "id,y_true,y_score", [("x", 0, 0.2), ("y", 1, 0.5)])
    write_csv(tmp_path / "ages.csv", "id,age", [(case, case) for case in range(60)])
    write_csv(tmp_path / "matrix.csv", ",0,1", [(0, 5, 1), (1, 2, 7)])
    truth = "id,y_true\n" + "".join(f"{case},{case % 2}\n" for case in range(60))
    (tmp_path / "truth.csv.gz").write_bytes(gzip.compress(truth.encode()))
    (tmp_path / "config.yaml").write_text("""
        test_set: {file: truth.csv.gz}
        attributes: {file: ages.csv}
        classes: {0: well, 1: ill}
        costs: {fn: 5, fp: 1}
        groups: [{column: age, bins: [30]}]
        models:
          - {name: m, file: "${PART}*.csv", threshold: youden, tune_on: {file: tune.csv}}
          - {name: n, matrix: {file: matrix.csv, rows: truth}}
    """)
    cmreport.run(tmp_path / "config.yaml", out=tmp_path / "out", formats=["json"])
    monkeypatch.delenv("PART")
    named = []
    assert verify(tmp_path / "out/results.json", None, [], named.append).differences == []
    assert len(named) == 6


def test_a_strangers_style_is_never_opened(results):
    edit(results, lambda content: content["config"].update(report={"templates": "nowhere", "logo": "no.png"}))
    assert checked(results).differences == []


def test_an_address_is_read_only_when_the_users_config_names_it(project, results):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=project)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings = [f"defaults.file=http://127.0.0.1:{server.server_port}/binary.csv"]
        cmreport.run(project / "audit.yaml", formats=["json"], settings=settings)
        asked.clear()
        with pytest.raises(InputError, match="--config"):
            checked(results)
        assert not asked
        assert checked(results, project / "audit.yaml", settings).differences == []
        with (project / "binary.csv").open("a") as file:
            file.write("\n")
        assert "SHA-256" in checked(results, project / "audit.yaml", settings).differences[0]
        server.shutdown()


def test_results_that_were_rendered_without_their_examples(project, results):
    cmreport.run(project / "audit.yaml", formats=["json"], settings=["examples=true"])
    assert checked(results).differences == []
    rendering.render(results, None, ["json"], ["examples=false"])
    assert checked(results, project / "audit.yaml", ["examples=true"]).differences == []


def test_a_pipe_is_not_read(project, results):
    os.mkfifo(project / "pipe")
    edit(results, lambda content: content["config"]["models"][0].update(file="pipe"))
    with pytest.raises(InputError, match="not a regular file"):
        checked(results)


def test_results_from_a_dataframe(tmp_path):
    frame = pd.DataFrame({"y_true": [0, 1], "y_pred": [0, 1]})
    cmreport.run({"models": [{"name": "m", "file": frame}]}, out=tmp_path, formats=["json"])
    with pytest.raises(InputError, match="DataFrame"):
        checked(tmp_path / "results.json")


def test_pdfs_without_one_set_of_results(project, results):
    attached = ("results.json", results.read_bytes())
    (project / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    for document, message in [
        (pdf_with(project / "none.pdf"), "no results.json"),
        (pdf_with(project / "two.pdf", attached, attached), "several results.json"),
        (project / "broken.pdf", "cannot be read as a PDF"),
        (project / "binary.csv", "not valid JSON"),
        (project / "absent.pdf", "No such file"),
    ]:
        with pytest.raises(InputError, match=message):
            checked(document)


def test_an_attached_config_that_is_not_the_one_used(project, results):
    attachments = [("results.json", results.read_bytes()), ("config.yaml", b"models: []")]
    (difference,) = checked(pdf_with(project / "report.pdf", *attachments)).differences
    assert difference.startswith("config.yaml")


def test_against_the_same_stored_run_when_the_history_has_moved_on(nights):
    rows = binary_rows(wrong=[1, 2])
    nights.run(binary_rows(wrong=[5]), first_run=True)
    nights.run(rows, label="tue")
    kept = shutil.copy(nights.out / "results.json", nights.folder / "tuesday.json")
    nights.run(rows)
    before = snapshot(nights.folder)
    assert checked(kept).differences == []
    assert snapshot(nights.folder) == before

    for _ in range(6):
        nights.run(rows)
    outcome = checked(kept)
    assert outcome.differences
    assert "Run 1 keeps counts only" in outcome.remarks[0]
    nights.history.unlink()
    with pytest.raises(InputError, match=r"runs\.sqlite"):
        checked(kept)


def test_a_relative_history_is_found_beside_absolute_inputs(nights):
    nights.run(first_run=True)
    (nights.folder / "config.yaml").write_text(yaml.safe_dump(nights.config(history="runs.sqlite")))
    cmreport.run(nights.folder / "config.yaml", formats=["json"])
    assert checked(nights.folder / "reports/config/results.json").differences == []


def test_a_path_that_cannot_exist(results):
    edit(results, lambda content: content["config"]["models"][0].update(file="x" * 300))
    with pytest.raises(InputError, match="cannot find"):
        checked(results)


def test_a_first_run_needs_no_history(nights):
    nights.run(first_run=True)
    nights.history.unlink()
    assert checked(nights.out / "results.json").differences == []
