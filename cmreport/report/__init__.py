"""Results to HTML, PDF, Markdown, JUnit and CSV."""

from cmreport.report.documents import make_documents, mistakes_file, prepare, worded
from cmreport.report.style import load_style, stored_logo

__all__ = ["load_style", "make_documents", "mistakes_file", "prepare", "stored_logo", "worded"]
