"""Cases to Results: models, comparisons, groups, gates and notices."""
