"""Results to HTML, PDF, Markdown, JUnit and CSV. Each line imports only from those below it.

documents.py                 the way in: makes the files of the formats that were asked for
formats/                     HTML, PDF, Markdown, JUnit, CSV and the terminal's text
sections/                    what each section shows, for the template of the same name
exhibits/                    tables and figures
wording/                     sentences
view.py                      Results, with the names, looks and choices that the documents add
names.py, figures.py         the names of metrics and groups; a plot's axes and marks
style.py, stored_config.py   the house style; the config as YAML
drawing.py                   a plot's marks as SVG
parts.py, numbers.py         the records that the templates lay out; how numbers are written
language.py                  translation, and the direction of text
"""

from cmreport.report.documents import make_documents, mistakes_file, prepare, worded
from cmreport.report.style import load_style, stored_logo

__all__ = ["load_style", "make_documents", "mistakes_file", "prepare", "stored_logo", "worded"]
