"""Drawing the cases again with replacement: whole clusters, within strata, in an order of their own."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cmreport.stats.base import Array
from cmreport.stats.design import SMALLEST_FIXED_STRATUM, Design
from cmreport.stats.draws import OF_RESAMPLES, generator

_NUMBERS_PER_CHUNK = 400_000
_FEW_RESAMPLES = 16
_MOST_MEMBERS_PER_UNIT = 8
"""With more, one binomial draw for each distinct unit is faster than one pick for each member."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _fingerprints(columns: Iterator[Array], rows: int) -> Array:
    """A 64-bit hash of each row. Sorting by it makes resamples independent of the rows' order."""
    hashed = np.zeros(rows, np.uint64)
    for column in columns:
        for part in (np.add(column, 0, dtype=float).view(np.uint64), _MIXER):
            hashed ^= part
            hashed ^= hashed >> np.uint64(32)
            hashed *= _MIXER
    return hashed


class Resampler:
    """Its units are the distinct cases, or clusters. Rows that agree in all of `columns` are alike."""

    def __init__(self, columns: Iterator[Array], design: Design) -> None:
        from scipy import sparse

        weight = np.ones(design.rows) if design.weight is None else design.weight
        hashed = _fingerprints(columns, design.rows) ^ _fingerprints(
            iter([weight / weight.max()]), design.rows
        )
        cases, stratum = design.per_row(0), np.zeros(design.rows, np.intp)
        outside = np.zeros(1)
        if design.cluster is None:
            owner, members = np.arange(design.rows), cases
            if fixed := design.fixed_strata:
                stratum, outside = fixed.of_row, fixed.outside
        else:
            owner, members, weight = design.cluster_codes, np.ones(design.clusters), weight * cases
            of_rows, hashed = hashed * cases.astype(np.uint64), np.zeros(design.clusters, np.uint64)
            np.add.at(hashed, owner, of_rows)
            stratum = _strata_of_clusters(design)

        order = np.lexsort((hashed, stratum))
        is_new = np.append(True, (np.diff(hashed[order]) != 0) | (np.diff(stratum[order]) != 0))
        first, starts = order[is_new], np.flatnonzero(is_new)
        contents = sparse.csr_array((weight, (owner, np.arange(design.rows))), (len(members), design.rows))
        self._contents = contents[first]
        """Units × rows: the weight that one member of each unit gives each row."""
        self._units = len(first)
        # After the units come each stratum's cases outside the subgroup, which are drawn and not used.
        self._members = np.append(np.add.reduceat(members[order], starts), outside).round().astype(np.int64)
        self._stratum = np.append(stratum[first], np.arange(len(outside)))
        self._matrices: dict[object, Any] = {}

    def matrix(self, key: object, by_row: Callable[[], Any]) -> Any:
        """Sums × units, from a matrix of rows × sums."""
        if key not in self._matrices:
            by_unit = (self._contents @ by_row()).T
            self._matrices[key] = by_unit.copy() if isinstance(by_unit, np.ndarray) else by_unit.tocsc()
        return self._matrices[key]

    def resamples(self, number: int, stream: int, widest: int) -> Iterator["Resample"]:
        """A chunk at a time, of a size that leaves room for `widest` sums of each."""
        rng = generator(stream, OF_RESAMPLES)
        chunk = int(np.clip(_NUMBERS_PER_CHUNK // max(self._units, widest), 2, 500))
        runs = [np.flatnonzero(self._stratum == each) for each in np.unique(self._stratum)]
        picks = [_picker(self._members[run], rng) for run in runs]
        for start in range(0, number, chunk):
            times = np.empty((min(chunk, number - start), len(self._members)))
            for row in times:
                for run, pick in zip(runs, picks, strict=True):
                    row[run if len(runs) > 1 else slice(None)] = pick()
            yield Resample(self, times[:, : self._units])


def _picker(members: Array, rng: np.random.Generator) -> Callable[[], Array]:
    """What draws how often each unit is picked, when as many are picked as there are members."""
    total = int(members.sum())
    if total > _MOST_MEMBERS_PER_UNIT * len(members):
        shares = members / total
        return lambda: rng.multinomial(total, shares)
    if total and (members[:total] == 1).all():
        return lambda: np.bincount(rng.integers(total, size=total), minlength=len(members))
    unit = np.repeat(np.arange(len(members)), members)
    return lambda: np.bincount(unit[rng.integers(max(total, 1), size=total)], minlength=len(members))


def _strata_of_clusters(design: Design) -> Array:
    """Numbered from 1. It is 0 in a stratum of few clusters, in a subgroup, and if any cluster spans two."""
    stratum = np.zeros(design.clusters, np.intp)
    if design.stratum is None or design.drawn_by_stratum.sum() != design.total(0):
        return stratum
    stratum[design.cluster_codes] = design.stratum + 1
    is_nested = np.array_equal(stratum[design.cluster_codes], design.stratum + 1)
    return stratum * (is_nested & (np.bincount(stratum)[stratum] >= SMALLEST_FIXED_STRATUM))


class Resample:
    """A chunk of resamples, which gives weighted sums over the rows of each."""

    def __init__(self, resampler: Resampler, times: Array) -> None:
        self._resampler, self._times, self.size = resampler, times, len(times)

    def sums(self, key: object, columns: Callable[[], Sequence[Array]]) -> Array:
        """Columns × resamples. `columns` is called only the first time that `key` is asked for."""
        return self._resampler.matrix(key, lambda: np.array(columns(), float).T) @ self._times.T

    def sums_by(self, key: object, index: Callable[[], tuple[Array, int]]) -> Array:
        """The weight at each value of an index. That is by row, or rows × classes, with its size."""
        from scipy import sparse

        def one_hot() -> Any:
            places, size = index()
            starts = np.arange(len(places) + 1) * (places.size // len(places))
            return sparse.csr_array((np.ones(places.size), places.ravel(), starts), (len(places), size))

        matrix = self._resampler.matrix(key, one_hot)
        if self.size > _FEW_RESAMPLES:
            return matrix @ self._times.T
        # Long columns are each kept in one piece, which makes running sums down them several times as fast.
        return np.array([matrix @ times for times in self._times]).T
