"""Arrays in, numbers out: metrics, intervals, tests, curves and thresholds."""
