"""Two models side by side: their shared cases, the verdicts on their differences, and the best."""
