"""The rows of the table, each a measurement beside its target."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from timing.commands import Command, Timing
from timing.peers import Peer


class Row(NamedTuple):
    job: str
    measured: str
    result: str
    target: str = ""
    is_met: bool | None = None


class Job(NamedTuple):
    commands: list[Command]
    rows: Callable[..., Iterator[Row]]
    """Takes a Timing for each command."""


def cost(timing: Timing) -> str:
    return f"{timing.seconds:.2f} s, {timing.megabytes:,.0f} MB"


def faster(job: str, ours: Timing, theirs: Timing, peer: Peer, target: float | None) -> Row:
    ratio = theirs.seconds / ours.seconds
    measured = f"{cost(ours)}; {peer.name} {cost(theirs)}"
    row = Row(job, measured, f"{ratio:.2f}× as fast as {peer.name}")
    return row if target is None else row._replace(target=f"at least {target:g}×", is_met=ratio >= target)


def slower(job: str, ours: Timing, other: Timing, name: str, target: float) -> Row:
    ratio = ours.seconds / other.seconds
    measured = f"{cost(ours)}; {name} {cost(other)}"
    return Row(job, measured, f"{ratio:.2f}× the time", f"at most {target:g}×", ratio <= target)


def under(job: str, value: float, limit: float, unit: str) -> Row:
    return Row(job, "", f"{value:,.0f} {unit}", f"at most {limit:,.0f} {unit}", value <= limit)


def html_size(timing: Timing) -> Row:
    return under("The same: HTML", (timing.out / "report.html").stat().st_size / 1000, 1000, "kB")


def against_release(commands: dict[str, Command], target: float) -> Job:
    def rows(*timings: Timing) -> Iterator[Row]:
        for job, ours, released in zip(commands, timings[::2], timings[1::2], strict=True):
            yield slower(job, ours, released, "the last release", target)

    both = [replace(each, is_released=old) for each in commands.values() for old in (False, True)]
    return Job(both, rows)
