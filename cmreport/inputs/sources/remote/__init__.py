"""Sources that are not files of this machine: addresses, MLflow runs, queries and standard input.

Each is copied once, whole, to a temporary file. So all passes read the same rows, and never part of them.
"""

import sys

from cmreport.config.addresses import Address
from cmreport.inputs.sources.base import Source
from cmreport.inputs.sources.listing import Listing, files_at
from cmreport.inputs.sources.remote.mlflow_runs import RunArtifact
from cmreport.inputs.sources.remote.standard_input import piped_in
from cmreport.inputs.sources.remote.stores import Store
from cmreport.inputs.sources.remote.web import WebFile


def remote_sources(written: str, timeout: float) -> tuple[list[Source], Listing]:
    """For an address, or `-`: a source for each file of the listing. Only a store has folders and globs."""
    itself = Listing({written: {}})
    if not isinstance(written, Address):
        return [piped_in(sys.stdin)], itself
    if written.startswith("runs:/"):
        return [RunArtifact(written, timeout)], itself
    if written.lower().startswith(("http://", "https://")):
        return [WebFile(written, timeout)], itself
    store = Store(written, timeout)
    listing = files_at(store, store.path)
    return [store.file(path) for path in listing.files], listing
