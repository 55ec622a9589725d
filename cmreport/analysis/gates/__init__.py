"""Whether a run passes: each gate, for each model, class and group that it covers."""
