"""Checks that a model's repeats hold the same cases."""

from collections.abc import Mapping
from dataclasses import replace

from cmreport.cases import Cases
from cmreport.errors import FaultCode, listed, quoted
from cmreport.spelling import natural_key
from cmreport.stats.base import is_same
from cmreport.stats.design import is_same_partition


def aligned(repeats: Mapping[str, Cases], source: str) -> dict[str, Cases]:
    """The repeats, all sharing the first one's design and groups. Raises if one differs from the first."""
    (first_name, first), *others = repeats.items()
    for name, cases in others:
        pair = f"{source}: the repeats {quoted(first_name)} and {quoted(name)}"
        if cases.frame != first.frame or not is_same(first.places, cases.places):
            raise FaultCode.MISMATCHED_CASES.error(f"{pair} {_difference(first, cases)}")
        differs = {
            "weights": not is_same(first.design.powered(1), cases.design.powered(1)),
            "clusters": not is_same_partition(first.design.cluster, cases.design.cluster),
            "strata": not is_same(first.design.stratum, cases.design.stratum),
            "groups": any(
                each.labels != cases.groups[by].labels or not is_same(each.codes, cases.groups[by].codes)
                for by, each in first.groups.items()
            ),
        }
        for what in filter(differs.get, differs):
            raise FaultCode.MISMATCHED_CASES.error(
                f"{pair} give the same cases different {what}. Correct them, or keep them in `attributes`."
            )
    return {name: replace(each, design=first.design, groups=first.groups) for name, each in repeats.items()}


def _difference(first: Cases, second: Cases) -> str:
    if first.frame == second.frame and first.ids is not None:
        ours, theirs = set(first.ids.to_pylist()), set(second.ids.to_pylist())
        which, lacked = ("second", ours - theirs) if ours - theirs else ("first", theirs - ours)
        return (
            f"do not hold the same cases: the {which} lacks {len(lacked):,}, such as "
            f"{listed(sorted(lacked, key=natural_key)[:3])}. Add them, or leave that repeat out with `where`."
        )
    if first.design.rows != second.design.rows:
        return (
            f"do not hold the same cases: they have {first.design.rows:,} and {second.design.rows:,} rows. "
            "Add those that one lacks, or leave it out with `where`."
        )
    return (
        "do not list the same cases in the same order, so they cannot be matched. Give them an `id` column."
    )
