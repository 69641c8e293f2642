"""Importing this loads Numba. Every way into the compiled core does so before anything else.

An import of Numba that Ctrl-C cuts short cannot be repeated in the same process.
"""

from pdcluster.core.runtime.threads import run_sheltered


def _import_numba() -> None:
    import numba  # noqa: F401


run_sheltered(_import_numba)
