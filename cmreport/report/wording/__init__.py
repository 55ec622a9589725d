"""Codes and values from Results, as sentences in the report's language."""
