"""Arrays in, numbers out. Each part uses only those listed after it.

- `thresholds`: choosing a threshold.
- `repeats/`: means over seeds, readers or folds, bounds when errors are few, and the noise between nights.
- `engine`, with `batches` and `bootstrap`: runs any metrics over samples or pairs of samples.
- `metrics/`: each metric's declaration, which names its formula and its estimator.
- `estimators/`, `curves`: how each kind of metric gets its interval and its test; the points of the plots.
- `pair`, `resampled`, `shapes`: two samples; one in the bootstrap; what differs with the layout of answers.
- `sample`: one model's cases, with their `counts/` and their sorted `scores/`.
- `uncertainty/`: the intervals and tests themselves.
- `design/`: weights, clusters and strata, and all that they do to a variance, a draw or a resample.
- `draws`, `base`: seeded random numbers, and the small records that all of these share.
"""
