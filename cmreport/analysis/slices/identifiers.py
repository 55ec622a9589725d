"""Tells a column that names people or documents. A slice of it would put one of them on page 1."""

import re

import numpy as np

from cmreport.analysis.slices.columns import SearchColumn
from cmreport.analysis.slices.features import MOST_CODES
from cmreport.results.slice_rows import Condition

_PEOPLE = """patient person people individual subject participant respondent user customer client member
    account student pupil employee applicant candidate speaker author writer owner sender recipient caller
    driver annotator rater reviewer doctor physician clinician household
    paziente persona soggetto utente cliente autore studente medico paciente usuario
    بیمار کاربر مشتری نویسنده"""
_DOCUMENTS = """document doc file path filepath url record case encounter admission visit session conversation
    dialogue thread ticket order invoice article image img scan slide study recording video email mail
    documento immagine سند پرونده فایل ایمیل"""
_ALWAYS = """mrn ssn nhs uuid guid uid pid username userid patientid subjectid docid filename surname lastname
    firstname fullname nickname passport iban ip cognome fiscale"""
_KEYS = "id ids identifier identificativo شناسه"
_SUFFIXES = "no nr num number code key ref hash name address codice numero nome کد شماره نام"
_WHOLE_NAMES = "name|nome|نام|address|(first|last|full|family|given) name|((tele)?phone|mobile) (no|number)"
_ALSO_TOPICS = {"subject", "study", "case", "order", "visit", "scan", "image", "session"}
"""`subject` may hold algebra and anatomy, and `scan` CT and MRI, so these need numbered values."""
_FLAGS = {"yes", "no", "y", "n", "true", "false", "0", "1", "sì", "si"}

_ONE_OF_A_KIND = re.compile(
    r"[^@\s]+@[^@\s]+\.\w+"  # An email address.
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}"
    r"|(\d{1,3}\.){3}\d{1,3}|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{8,}|\(?\d{3}\)?[ -]\d{3}-\d{4}"
    r"|\w+://\S+/\S+|.+\.(pdf|docx?|txt|png|jpe?g|tiff?|dcm|nii|svs|wav|mp3|mp4|flac|eml|html?)",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[^\W\d]+[-_ #/]?\d{3,}|\S*\d{5}\S*")
_FEW, _LONG_TEXT, _MOST = 10, 80, 0.8


def identifies(column: SearchColumn) -> bool:
    values = _values(column)
    return _is_named_as_identifier(column.name, values, column.use) or _look_like_identifiers(values)


def is_identifying_condition(term: Condition) -> bool:
    """For stored results, which hold only the column's name and one value."""
    values = [value] if (value := term.get("value")) else []
    use = "text" if "word" in term or term.get("length") else "category" if values else "number"
    is_serial = any(_SERIAL.fullmatch(each[:300]) for each in values)
    return is_serial or _is_named_as_identifier(term["column"], values, use) or _look_like_identifiers(values)


def _values(column: SearchColumn) -> list[str]:
    """The different values that a slice could quote, if they are categories or whole numbers."""
    if column.use == "category":
        return [each for each in column.labels if each is not None]
    if column.use != "number" or column.numbers is None:
        return []
    numbers = np.unique(column.numbers[np.isfinite(column.numbers)])
    return [] if (numbers % 1).any() else [f"{each:.0f}" for each in numbers[: MOST_CODES + 1]]


def _is_named_as_identifier(name: str, values: list[str], use: str | None) -> bool:
    """`patient`, `doc_id` and `customerName` are. `patient_age`, and a `site_id` of a few sites, are not."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if not words or use == "date" or (values and {each.casefold() for each in values} <= _FLAGS):
        return False
    if words[-1] in _ALWAYS.split() or re.fullmatch(_WHOLE_NAMES, " ".join(words)):
        return True
    nouns = [each for each in words if each not in (*_KEYS.split(), *_SUFFIXES.split())]
    noun, has_key = nouns[-1] if nouns else "", not set(words).isdisjoint(_KEYS.split())
    if noun not in (*_PEOPLE.split(), *_DOCUMENTS.split(), *_ALWAYS.split()):
        return has_key and (len(values) > 2 * _FEW or not nouns)
    if has_key:
        return True
    if noun in _ALSO_TOPICS:
        return len(values) > _FEW and _share(values, re.compile(r".*\d.*")) >= _MOST
    if use == "number":  # Not `days_as_customer`.
        return len(nouns) == 1 and bool(values)
    return use == "category" or noun in _PEOPLE.split()  # The text of a `document` is searched by its words.


def _look_like_identifiers(values: list[str]) -> bool:
    if values and _share(values, _ONE_OF_A_KIND) >= _MOST:
        return True
    if len(values) <= _FEW:
        return False
    if all(each.isdecimal() for each in values):
        # Serial numbers are as long as each other, and are neither round sums nor dates such as 202401.
        is_other = re.compile(r"\d{1,4}|\d+0|(19|20)\d\d(0\d|1[012])([0-3]\d)?")
        is_even = len(set(map(len, values))) == 1
        return is_even and len(values) <= MOST_CODES and _share(values, is_other) < 0.5
    names = [each for each in values if each.istitle() and 2 <= len(each.replace(",", " ").split()) <= 3]
    return (
        _share(values, _SERIAL) >= _MOST
        or len(names) >= _MOST * len(values)
        or sum(map(len, values)) > _LONG_TEXT * len(values)
    )


def _share(values: list[str], pattern: re.Pattern[str]) -> float:
    sample = values[:: len(values) // 1000 + 1]
    return sum(bool(pattern.fullmatch(each[:300])) for each in sample) / len(sample)
