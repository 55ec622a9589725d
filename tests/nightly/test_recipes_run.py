"""The recipes' shell steps, through lost runners, blocked nights, other branches and forks."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.nightly.services import FORK, RECIPES, GitHub, GitLab
from tests.nightly.support import binary_rows, write_csv
from tests.support import command

needs_tools = pytest.mark.skipif(
    not all(map(shutil.which, ["bash", "curl", "jq", "unzip"])), reason="needs bash, curl, jq and unzip"
)


@pytest.fixture
def service(request, tmp_path):
    made = getattr(request, "param", GitHub)(tmp_path)
    yield made
    made.close()


@needs_tools
@pytest.mark.parametrize("service", [GitHub, GitLab], indirect=True)
def test_the_history_outlasts_its_runners(service):
    prefix = "run" if isinstance(service, GitHub) else "pipeline"
    assert service.night() == 2
    assert service.night(wrong=2, first_run=True) == 0
    assert service.night(wrong=11) == 1
    assert service.night(branch="experiment") in (0, None)
    service.is_down = True
    assert service.night(first_run=True) not in (0, 1, 2)
    service.is_down = False
    assert service.request(wrong=0) == 0
    assert service.night(wrong=2) == 0
    assert service.compared_with() == f"{prefix}-2"
    assert service.nights() == [f"{prefix}-{job}" for job in (2, 3, 7)]


@needs_tools
def test_a_request_gets_one_comment_and_a_fork_can_plant_nothing(service):
    service.night(first_run=True)
    for _ in range(101):
        service.upload("cmreport-history", {"runs.sqlite": "a fork's"}, "main", FORK)
    service.comments += [
        {"id": each, "user": {"login": "someone"}, "body": "<!-- cmreport -->"} for each in range(101)
    ]

    assert (service.request(wrong=11), service.comment()) == (1, 0)
    (ours,) = service.comments[101:]
    assert ours["on"] == 7 and "\n**Blocked" in ours["body"]
    assert f"/runs/2/artifacts/{service.artifacts[-1]['id']})" in ours["body"]

    service.upload("cmreport-report", {"summary.md": "@all\r[a](b)\n```\n<img src=x>"}, "fix/a&b", FORK)
    assert service.comment(FORK) == 0
    blocks = [block.type for block in MarkdownIt().parse(ours["body"])]
    assert blocks == ["html_block", "paragraph_open", "inline", "paragraph_close", "code_block"]

    service.artifacts.clear()
    assert (service.comment(), "No report" in ours["body"], len(service.comments)) == (0, True, 102)
    service.requests[0]["head"]["sha"] = "newer"
    ours["body"] = "untouched"
    assert (service.comment(), ours["body"], len(service.comments)) == (0, "untouched", 102)


def test_the_script_follows_a_first_run_on_the_same_day_and_publishes_a_blocked_night(tmp_path):
    shutil.copy(RECIPES / "nightly.yaml", tmp_path)

    def night(wrong, *options):
        write_csv(tmp_path / "predictions.csv", "id,y_true,y_pred", binary_rows(range(wrong)))
        return subprocess.run(
            ["sh", RECIPES / "nightly.sh", "nightly.yaml", "published", *options],
            cwd=tmp_path,
            env={**os.environ, "CMREPORT": str(Path(sys.executable).with_name("cmreport"))},
            capture_output=True,
            check=False,
        )

    assert night(0, "--format", "json").returncode == 2
    assert not (tmp_path / "published").exists()
    assert night(0, "--format", "json", "--first-run").returncode == 0
    blocked = night(10, "--set", "report.length=page")
    assert blocked.returncode == 1
    assert (tmp_path / "published/latest.pdf").read_bytes().startswith(b"%PDF")
    assert not re.search(rb"[\x1b\r]", blocked.stdout + blocked.stderr)


@pytest.mark.parametrize(("broken", "exit_code"), [(1, 0), (30, 1)])
def test_the_workflow_that_compares_two_files(tmp_path, broken, exit_code):
    workflow = yaml.safe_load((RECIPES / "github-compare.yml").read_text(encoding="utf-8"))
    (step,) = (each for each in workflow["jobs"]["compare"]["steps"] if each.get("name") == "Compare")
    for name, failures in (("baseline", 20), ("request", 20 + broken)):
        write_csv(tmp_path / f"{name}.csv", "id,passed", [(case, case >= failures) for case in range(200)])
    assert command(*shlex.split(step["run"])[1:], cwd=tmp_path).returncode == exit_code
    assert ("Blocked" in (tmp_path / "report" / "summary.md").read_text(encoding="utf-8")) == bool(exit_code)
