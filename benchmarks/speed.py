"""Time cmreport and its peers as whole processes, in turn, and print the ratios as a Markdown table.

benchmarks/speed.md has the method. Run it on an idle machine, from an environment with `.[dev]`.
"""

import argparse
import compileall
import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from timing.commands import RELEASE, ROOT, Command, Timing, time_once
from timing.data import Data
from timing.jobs import JOB_NAMES, SAMPLE, SETS, Jobs
from timing.rows import Row

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cmreport-benchmarks"
SECONDS_PER_COMMAND = 45


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join([*SETS, *JOB_NAMES])} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="times to run each command (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="shrink the large files, as in 0.01")
    parser.add_argument("--cache", type=Path, default=CACHE, help=f"for data and peers (default: {CACHE})")
    parser.add_argument("--prepare", action="store_true", help="only write the data and install the peers")
    arguments = parser.parse_args()
    arguments.jobs = [job for name in arguments.jobs for job in SETS.get(name, [name])]
    if unknown := set(arguments.jobs) - set(JOB_NAMES):
        parser.error(f"there is no job {', '.join(sorted(unknown))}. Choose from {', '.join(JOB_NAMES)}.")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be positive.")
    return arguments


def prepare(commands: list[Command], cache: Path) -> None:
    for command in commands:
        if command.peer:
            command.peer.install(cache)
        if not command.checkout(cache).exists():
            unpack_release(command.checkout(cache))
        if command.data and not command.data.config(cache).exists():
            print(f"Writing {command.data}", file=sys.stderr)
            # A child's peak memory starts from its parent's, so this process has to stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(command.data.generate, cache).result()
    compileall.compile_dir(ROOT / "cmreport", quiet=1)


def unpack_release(folder: Path) -> None:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder / "cmreport", quiet=1)


def warm_ups(commands: list[Command]) -> list[Command]:
    """One untimed run of each program builds its font cache and brings its libraries into memory."""
    peers = {command.peer: _smallest(command.data) for command in commands if command.peer}
    formats = dict.fromkeys(command.formats for command in commands if not command.peer)
    return [Command(data, peer=peer) for peer, data in peers.items()] + [
        replace(SAMPLE, formats=each) for each in formats
    ]


def _smallest(like: Any) -> Any:
    return Data(1000, groups=2) if isinstance(like, Data) else replace(like, rows=1000)


def read_through(data: Data, cache: Path) -> None:
    """So that no program pays for the disk because it happens to run first."""
    for path in data.folder(cache).iterdir():
        with path.open("rb") as file:
            while file.read(2**20):
                pass


def time_in_turn(commands: list[Command], rounds: int, cache: Path, work: Path) -> dict[Command, Timing]:
    for command in warm_ups(commands):
        time_once(command, Timing(work / "warm-up"), cache)
    timings = {command: Timing(work / str(number)) for number, command in enumerate(commands)}
    for number in range(1, rounds + 1):
        for command, timing in timings.items():
            if sum(timing.times) > SECONDS_PER_COMMAND:
                continue
            if command.data:
                read_through(command.data, cache)
            time_once(command, timing, cache)
            print(f"Round {number}: {timing.times[-1]:7.2f} s  {command}", file=sys.stderr)
            check_all_cases_counted(command, timing)
    return timings


def in_shared_rounds(timings: list[Timing]) -> list[Timing]:
    """A slow command has fewer rounds. The others' later ones are left out, as a machine's speed drifts."""
    rounds = min(len(timing.times) for timing in timings)
    return [replace(timing, times=timing.times[:rounds]) for timing in timings]


def check_all_cases_counted(command: Command, timing: Timing) -> None:
    if command.data and not command.peer and command.verb == "run":
        with ProcessPoolExecutor(1) as pool:
            counted = pool.submit(timing.cases).result()
        if set(counted) != {command.data.rows}:
            sys.exit(f"{command} counted {counted} cases.")


def print_table(rows: list[Row]) -> None:
    print("| Job | Time and peak memory | Result | Target | Met |\n|---|---|---|---|---|")
    for *cells, is_met in rows:
        print("|", " | ".join([*cells, {True: "yes", False: "**no**", None: ""}[is_met]]), "|")


def print_conditions(commands: list[Command], arguments: argparse.Namespace) -> None:
    peers = dict.fromkeys(command.peer for command in commands if command.peer)
    memory = psutil.virtual_memory().total / 2**30
    versions = dict.fromkeys(peer.version(arguments.cache) for peer in peers)
    programs = [f"Python {platform.python_version()}", *versions]
    print(
        f"\n{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB; "
        f"{', '.join(programs)}. Medians of up to {arguments.rounds} runs."
    )
    if arguments.scale != 1:
        print(f"\nThe large files were scaled by {arguments.scale:g}, so their targets do not apply.")


def main() -> None:
    arguments = parse_arguments()
    cache = arguments.cache = arguments.cache.resolve()
    catalogue = Jobs(arguments.scale, cache)
    jobs = [getattr(catalogue, name)() for name in arguments.jobs or JOB_NAMES]
    commands = list(dict.fromkeys(command for job in jobs for command in job.commands))
    prepare([*commands, *warm_ups(commands)], cache)
    if arguments.prepare:
        return
    with tempfile.TemporaryDirectory() as work:
        timings = time_in_turn(commands, arguments.rounds, cache, Path(work))
        by_job = [in_shared_rounds([timings[each] for each in job.commands]) for job in jobs]
        print_table([row for job, own in zip(jobs, by_job, strict=True) for row in job.rows(*own)])
    print_conditions(commands, arguments)


if __name__ == "__main__":
    main()
