"""Single cases: those that a report shows, and the list of all mistakes."""
