"""Reads the documents back."""

from html.parser import HTMLParser

from pypdf import PdfReader

import cmreport
from cmreport.report.language import plain
from cmreport.report.view import View
from cmreport.report.wording.verdict import verdict

TEXTBOOK = {"models": [{"name": "m", "counts": {"tp": 40, "fn": 110, "fp": 130, "tn": 120}}]}


def counted(**models):
    """A config from each model's TP, FN, FP and TN."""
    cells = ("tp", "fn", "fp", "tn")
    return {
        "models": [
            {"name": name, "counts": dict(zip(cells, each, strict=True))} for name, each in models.items()
        ]
    }


def pdf_pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


class _Text(HTMLParser):
    def __init__(self):
        super().__init__()
        self.pieces, self.tags, self._is_code = [], [], False

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._is_code = tag in ("style", "script")
        self.pieces.append("" if tag == "span" else " ")

    def handle_endtag(self, tag):
        self._is_code = False

    def handle_data(self, data):
        self.pieces.append("" if self._is_code else data)


def parsed(html):
    parser = _Text()
    parser.feed(html)
    return parser


def html_of(config, folder, **arguments):
    cmreport.run(config, out=folder, formats=["html"], **arguments)
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(config, folder, **arguments):
    return " ".join("".join(parsed(html_of(config, folder, **arguments)).pieces).split())


def verdict_of(config):
    found = verdict(View(cmreport.evaluate(config)))
    return plain(found.headline), plain(" ".join(found.details))
