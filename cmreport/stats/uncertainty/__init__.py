"""Intervals, tests and seeded draws, which know nothing of any one metric."""
