import runpy

import pytest

from tests.support import ROOT


@pytest.fixture(scope="session")
def made_up(tmp_path_factory):
    """A folder with the made-up samples' data."""
    folder = tmp_path_factory.mktemp("made_up")
    runpy.run_path(str(ROOT / "sample_data" / "make_up.py"))["make_up"](folder)
    return folder
