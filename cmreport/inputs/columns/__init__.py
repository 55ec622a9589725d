"""Columns by name: those that sources have, those made from them, and those that a config asks for."""
