"""Sources that are not files of this machine: addresses, MLflow runs, queries and standard input.

Each is copied once, whole, to a temporary file. So all passes read the same rows, and never part of them.
"""

import sys

from cmreport.config.addresses import Address
from cmreport.inputs.sources.base import Source
from cmreport.inputs.sources.remote.mlflow_runs import RunArtifact
from cmreport.inputs.sources.remote.standard_input import piped_in
from cmreport.inputs.sources.remote.stores import stored_files


def remote_sources(written: str, timeout: float) -> list[Source]:
    """For an address, or `-`."""
    if not isinstance(written, Address):
        return [piped_in(sys.stdin)]
    return (
        [RunArtifact(written, timeout)] if written.startswith("runs:/") else [*stored_files(written, timeout)]
    )
