import runpy

import pytest

from cmreport.cli.tuning import tune_process
from tests.support import ROOT

tune_process()  # As the command does. Otherwise the garbage collector takes much of the tests' time.


@pytest.fixture(scope="session")
def made_up(tmp_path_factory):
    """A folder with the made-up samples' data."""
    folder = tmp_path_factory.mktemp("made_up")
    runpy.run_path(str(ROOT / "sample_data" / "make_up.py"))["make_up"](folder)
    return folder
