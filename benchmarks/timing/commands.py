"""The processes that are timed, and how."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from timing.data import Data
from timing.features import ClassScores, Study
from timing.peers import SCRIPTS, Peer
from timing.shapes import Shape

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "f771d53"
"""The commit of the last release, which some jobs must not be slower than."""
SAMPLE_SECONDS = 0.1
# Evidently ships with telemetry, which DO_NOT_TRACK turns off.
ENVIRONMENT = os.environ | {"DO_NOT_TRACK": "1", "MPLBACKEND": "agg"}


@dataclass(frozen=True)
class Command:
    data: Data | Study | ClassScores | Shape | None
    """None for the sample comparison."""
    formats: str = "html,pdf,json"
    options: tuple[str, ...] = ()
    peer: Peer | None = None
    """Runs in place of cmreport."""
    is_released: bool = False
    """Runs the last release in place of this checkout."""
    verb: Literal["run", "check", "init"] = "run"

    def arguments(self, cache: Path, out: Path) -> list[str | Path]:
        if self.peer and self.data:
            return [self.peer.python(cache), SCRIPTS / self.peer.script, self.data.file(cache), out]
        config = self.data.config(cache) if self.data else ROOT / "configs" / "binary.yaml"
        program = [sys.executable, "-m", "cmreport", self.verb]
        if self.verb == "init" and self.data:
            return [*program, self.data.file(cache), "--out", out / "config.yaml"]
        if self.verb == "check":
            return [*program, config]
        return [*program, config, "--quiet", "--out", out, "--format", self.formats, *self.options]

    def checkout(self, cache: Path) -> Path:
        """`python -m` finds the package in the working folder first."""
        return cache / "releases" / RELEASE if self.is_released else ROOT

    def __str__(self) -> str:
        name = "the release" if self.is_released else "cmreport"
        how = [self.formats, *self.options] if self.verb == "run" else [self.verb]
        program = self.peer.name if self.peer else " ".join([name, *how])
        return f"{program} on {self.data or 'the sample'}"


@dataclass
class Timing:
    out: Path
    times: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def megabytes(self) -> float:
        return self.peak_bytes / 1e6

    def results(self) -> dict:
        return json.loads((self.out / "results.json").read_text(encoding="utf-8"))

    def cases(self) -> list[int]:
        """Each model's, with those that lack a truth. For entities, its sentences."""
        results = self.results()
        unlabelled = {row["model"]: row["excluded"].get("missing_truth", 0) for row in results["flow"]}
        return [
            model.get("sentences") or model["cases"] + unlabelled[model["name"]]
            for model in results["models"]
        ]


def time_once(command: Command, timing: Timing, cache: Path) -> None:
    shutil.rmtree(timing.out, ignore_errors=True)
    timing.out.mkdir(parents=True)
    log = timing.out.with_suffix(".log")
    with log.open("wb") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.arguments(cache, timing.out),
            stdout=output,
            stderr=output,
            env=ENVIRONMENT,
            cwd=command.checkout(cache),
        )
        watch = MemoryWatch(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        timing.times.append(time.perf_counter() - start)
    process.returncode = os.waitstatus_to_exitcode(status)
    largest_process = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    timing.peak_bytes = max(timing.peak_bytes, largest_process, watch.stop())
    if process.returncode or not (command.verb == "check" or any(timing.out.iterdir())):
        sys.exit(f"{command} failed with exit code {process.returncode}:\n{log.read_text()[-3000:]}")


class MemoryWatch:
    """The kernel gives the exact peak of one process. The sum over a process and its children is sampled."""

    def __init__(self, pid: int) -> None:
        self._process, self._peak, self._stopped = psutil.Process(pid), 0, threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def _watch(self) -> None:
        while not self._stopped.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):
                family = [self._process, *self._process.children(recursive=True)]
                self._peak = max(self._peak, sum(member.memory_info().rss for member in family))

    def stop(self) -> int:
        self._stopped.set()
        self._thread.join()
        return self._peak
