"""Files to Cases: readers, labels, joins and ready-made matrices."""
