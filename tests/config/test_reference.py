"""The generated schema and reference pages."""

import json

import jsonschema
import pytest
import yaml

from cmreport.config import reference
from cmreport.config.loading import section_within
from cmreport.config.schema import Config
from tests.support import ROOT

VALIDATOR = jsonschema.Draft202012Validator(json.loads(reference.json_schema()))


@pytest.mark.parametrize("name", reference.generated_pages())
def test_the_committed_page_is_current(name):
    is_current = (ROOT / "docs" / name).read_text("utf-8") == reference.generated_pages()[name]
    assert is_current, f"docs/{name} is stale. Run `make docs`."


def test_every_key_is_described_on_the_page():
    page, sections = reference.config_page(), [Config]
    for section in sections:
        for key, field in section.known_keys().items():
            assert section.meaning(key)
            assert f"- `{key}`" in page
            sections += filter(None, [section_within(field.annotation)])


def test_the_schema_accepts_the_sample_configs():
    VALIDATOR.check_schema(VALIDATOR.schema)
    paths = list((ROOT / "configs").glob("*.yaml"))
    assert paths
    for path in paths:
        VALIDATOR.validate(yaml.safe_load(path.read_text("utf-8")))


@pytest.mark.parametrize(
    ("keys", "is_valid"),
    [
        ({"threshold": {"recall": 0.9}, "id": False, "truth": 2, "where": {"fold": [1, 2]}}, True),
        ({"treshold": 0.5}, False),
        ({"score_type": "odds"}, False),
    ],
)
def test_the_schema_agrees_with_the_loader(keys, is_valid):
    assert VALIDATOR.is_valid({"models": [{"name": "m", "file": "m.csv", **keys}]}) is is_valid
