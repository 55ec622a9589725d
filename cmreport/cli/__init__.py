"""Commands, exit codes and progress."""

from cmreport.cli.app import main

__all__ = ["main"]
