"""Settings that speed up a process of our own, and that a library must not impose on its caller."""

import atexit
import ctypes
import gc
import os
import platform
from importlib.util import find_spec
from pathlib import Path

# The numbers of glibc's M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX, with their values.
_KEEP_FREED_MEMORY = {-1: 2**31 - 1, -4: 0, -8: 1}


def tune_process() -> None:
    """To be called before NumPy is imported."""
    # The matrices are too small for BLAS threads to help, and starting them slows every run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # NumPy's AVX-512 sort took six times as long as its AVX2 sort on an AMD Zen 4.
    if (
        platform.machine() == "x86_64"
        and "NPY_ENABLE_CPU_FEATURES" not in os.environ
        and _is_portable_numpy()
    ):
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
    # Otherwise each large temporary array is new memory, which the kernel must first clear.
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _KEEP_FREED_MEMORY.items():
            ctypes.CDLL(None).mallopt(parameter, value)
    # Imports and page layout make millions of long-lived objects, which the collector would scan in vain.
    gc.set_threshold(1_000_000, 50, 50)
    atexit.register(gc.freeze)


def _is_portable_numpy() -> bool:
    """Whether it is the published wheel. One that was built for AVX-512 cannot be imported without it."""
    spec = find_spec("numpy")
    libraries = Path(spec.origin).parent.with_name("numpy.libs") if spec and spec.origin else None
    return libraries is not None and any(libraries.glob("libscipy_openblas*"))
