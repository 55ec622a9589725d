"""A file that an MLflow run has logged: `runs:/RUN/PATH`."""

import os
from pathlib import Path
from posixpath import basename, dirname
from typing import Any

from cmreport.config.addresses import Address
from cmreport.errors import CmreportError, FaultCode, printable
from cmreport.inputs.sources.remote.copies import CopiedSource, import_optional, unfinished, while_answering


class RunArtifact(CopiedSource):
    def __init__(self, address: Address, timeout: float) -> None:
        self.name, self.identity, self._address, self._timeout = address.shown, address, address, timeout

    def fetch(self, folder: Path) -> Path:
        name = printable(self.name)
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        mlflow = import_optional("mlflow", "mlflow", self.name)
        if not mlflow.is_tracking_uri_set():  # MLflow would make an empty store in the working folder.
            raise FaultCode.NO_SUCH_FILE.at(
                name, "it is not said where the runs are. Set MLFLOW_TRACKING_URI."
            )
        try:
            copy = while_answering(lambda: self._download(mlflow, folder), self.name, self._timeout, folder)
        except (CmreportError, MemoryError):
            raise
        except Exception as error:  # Not chained, as the server's address may hold a password.
            reason = self._address.scrubbed(error)
            if getattr(error, "error_code", "") in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise FaultCode.NO_SUCH_FILE.at(
                    name, f"{printable(reason[:300])}. Check the run's id and the path."
                ) from None
            raise unfinished(self.name, reason) from None
        if not copy.is_file():
            raise FaultCode.NO_SUCH_FILE.error(
                f"{name} is a folder. Name one file of the run, or list several."
            )
        return copy

    def _download(self, mlflow: Any, folder: Path) -> Path:
        try:
            return Path(mlflow.artifacts.download_artifacts(str(self._address), dst_path=str(folder)))
        except mlflow.MlflowException as error:
            # MLflow calls every failed download a wrong path, so only a listing shows whether it is one.
            run, _, path = self._address.removeprefix("runs:").strip("/").partition("/")
            beside = mlflow.MlflowClient().list_artifacts(run, dirname(path) or None)
            if path and basename(path) not in {basename(each.path) for each in beside}:
                raise FaultCode.NO_SUCH_FILE.at(
                    printable(self.name), "the run has no such file. Check the path."
                ) from None
            _heading, _, cause = str(error.__cause__ or error).rpartition("#####")
            raise unfinished(self.name, self._address.scrubbed(cause)) from None
