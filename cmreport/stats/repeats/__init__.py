"""Models that answered the same cases several times: seeds, readers, folds and nights."""
