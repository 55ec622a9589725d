"""Arrays in, numbers out. Each part uses only those listed after it.

- `repeats/`: means over seeds, readers or folds, and the noise between nights.
- `batches`, `engine`, `bootstrap`: run any metrics over a sample or a pair of samples.
- `thresholds`: choosing a threshold.
- `metrics/`: each metric's declaration, which names its formula and its estimator.
- `estimators/`, `curves`: how each kind of metric gets its interval and its test; the points of the plots.
- `sample`: one model's cases, with their `counts/` and their sorted `scores/`.
- `uncertainty/`: the intervals, tests and seeded draws themselves.
- `design`, `base`: weights, clusters and strata, and the small records that all of these share.
"""
