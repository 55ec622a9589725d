"""Adds up the cases and the errors of many slices at once. Nearly all of a search's time is spent here."""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np

from cmreport.analysis.slices.evidence import Evidence
from cmreport.analysis.slices.features import Feature
from cmreport.stats.base import Array

_ROWS_AT_ONCE = 2**16
_FEW_SLICES = 100
"""Up to this many, intersecting sets of bits is faster than a pass over the rows."""


class SliceCounter:
    def __init__(self, evidence: Evidence) -> None:
        self._layers = [_LayerCounter(evidence.rows, layer) for layer in evidence.layers]

    def sums(self, features: Sequence[Feature]) -> Array:
        """Layers × slices, for every choice of one condition from each feature. The last varies fastest."""
        return np.array([layer.sums(features) for layer in self._layers], float)


class _LayerCounter:
    def __init__(self, rows: Array, amounts: Array) -> None:
        places = np.flatnonzero(amounts)
        self._rows = rows[places]
        self._amounts = None if (amounts[places] == 1).all() else amounts[places].astype(float)
        self._bins: dict[Feature, Array] = {}
        self._bits: dict[Feature, Array] = {}

    def sums(self, features: Sequence[Feature]) -> Array:
        is_few = len(features) > 1 and prod(len(each.conditions) for each in features) <= _FEW_SLICES
        return self._by_bits(features) if is_few and self._amounts is None else self._by_table(features)

    def _by_bits(self, features: Sequence[Feature]) -> Array:
        shared = reduce(lambda first, second: first[..., None, :] & second, map(self._bits_of, features))
        return np.bitwise_count(shared).sum(axis=-1, dtype=np.uint32).ravel()

    def _by_table(self, features: Sequence[Feature]) -> Array:
        shape, columns = [each.size for each in features], list(map(self._bins_of, features))
        table = np.zeros(prod(shape))
        for start in range(0, len(self._rows), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            cells = columns[0][block].astype(np.min_scalar_type(table.size))
            for size, column in zip(shape[1:], columns[1:], strict=True):
                cells *= size
                cells += column[block]
            table += np.bincount(cells, None if self._amounts is None else self._amounts[block], table.size)
        sums: Array = table.reshape(shape)
        for axis, feature in enumerate(features):
            through = sums.cumsum(axis)
            sums = through.take(feature.stops - 1, axis) - (through - sums).take(feature.starts, axis)
        return sums.ravel()

    def _bins_of(self, feature: Feature) -> Array:
        if not feature.combined:  # It is needed only once.
            return feature.bins.take(self._rows)
        if feature not in self._bins:
            self._bins[feature] = feature.bins.take(self._rows)
        return self._bins[feature]

    def _bits_of(self, feature: Feature) -> Array:
        """Conditions × words of 64 rows."""
        if feature not in self._bits:
            bins = self._bins_of(feature)
            runs = zip(feature.starts.tolist(), feature.stops.tolist(), strict=True)
            packed = np.array([np.packbits((bins >= start) & (bins < stop)) for start, stop in runs])
            self._bits[feature] = np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)
        return self._bits[feature]
