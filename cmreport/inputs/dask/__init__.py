"""Connecting to a Dask cluster, and saying plainly what went wrong there."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from cmreport.errors import FaultCode, RunError, quoted
from cmreport.inputs.load import Gather

LOCAL = "local"
CONNECT_SECONDS = 5


@contextmanager
def dask_gather(address: str) -> Iterator[Gather]:
    """Reads and joins on the workers of the scheduler at `address`, or on processes started for `local`."""
    if not (find_spec("dask") and find_spec("distributed")):
        raise RunError('--dask needs Dask. In a clone of cmreport, run: pip install ".[dask]"')
    from cmreport.inputs.dask.graph import gather_on

    with ExitStack() as stack:
        # The client logs a traceback for a lost connection, which the error message already explains.
        log = logging.getLogger("distributed.client")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        target = stack.enter_context(_local_cluster()) if address == LOCAL else _checked(address)
        yield partial(gather_on, stack.enter_context(_connect(target)))


def _local_cluster() -> Any:
    from distributed import LocalCluster

    try:
        return LocalCluster(
            host="127.0.0.1",
            threads_per_worker=1,
            # Dask serves HTTP even without a dashboard, by default on a fixed port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
    except (OSError, RuntimeError) as error:
        raise RunError(f"--dask local: the cluster did not start: {quoted(error, 200)}.") from error


def _checked(address: str) -> str:
    from distributed.comm import get_address_host_port

    try:
        host, port = get_address_host_port(address, strict=False)
    except (ValueError, NotImplementedError):
        host, port = "", 0
    if not host or not 0 < port < 2**16:
        raise FaultCode.BAD_OPTION.error(
            f"--dask {quoted(address)} is not a scheduler's address. Give `local`, or one such as "
            f"tcp://HOST:8786."
        )
    return address


def _connect(target: Any) -> Any:
    from distributed import Client

    try:
        if isinstance(target, str):
            # In a thread, since a notebook's own thread already runs an event loop.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, asyncio.wait_for(_greet(target), CONNECT_SECONDS)).result()
        return Client(target, set_as_default=False)
    except Exception as error:  # Another kind of server can answer with anything.
        reason = f": {quoted(error, 200)}" if str(error) else f" within {CONNECT_SECONDS} seconds"
        raise RunError(
            f"no Dask scheduler answered at {quoted(target)}{reason}. Check that it is running, and that the "
            "port is its own and not its dashboard's, or use `--dask local`."
        ) from error


async def _greet(address: str) -> None:
    """A Client would wait for ever on a port that accepts the connection and then says nothing."""
    from distributed import Security
    from distributed.comm import connect

    connection = await connect(address, **Security().get_connection_args("client"))
    await connection.close()
