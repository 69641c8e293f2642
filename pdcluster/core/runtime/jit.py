"""The ways in which the core compiles a function."""

import contextlib
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import pdcluster.core.runtime.numba_import  # noqa: F401

# isort: split
import numba
import numpy as np

from pdcluster.core.runtime.cache import core_hash, remove_files_of, remove_stale_files
from pdcluster.core.runtime.compiler import KernelCompiler, SubroutineCompiler, collector_paused
from pdcluster.core.runtime.hot import switch_when_hot
from pdcluster.core.runtime.threads import run_sheltered

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it reorders sums and assumes away NaN, and R's ties depend on the last bit.
_SHARED = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS = _SHARED | {"pipeline_class": KernelCompiler}
_INLINED = _SHARED | {
    "pipeline_class": SubroutineCompiler,
    "no_cpython_wrapper": True,
    "forceinline": True,
}
# Loading a compiled loop takes about this long, and one small fit stays well under it.
_SECONDS_UNTIL_HOT = 0.05
# The interpreter takes about a hundredth of a second for these, and the compiler a tenth.
_MOST_VALUES_INTERPRETED = 20_000

if numba.config.DISABLE_JIT:
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but pdcluster's kernels use vector instructions and cannot run "
        "in the interpreter. Unset it."
    )


def kernel(function: Function) -> Function:
    """Compile on the first call, keep the machine code on disk, and run without the GIL."""
    return _cached(function, _OPTIONS)


def bare_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns arrays, and so need not count references to them.

    The counts are atomic, and Numba leaves them in loops that hand tuples of arrays to subroutines.
    """
    return _cached(function, _OPTIONS | {"_nrt": False})


def compiled_when_hot(function: Function, compile: Callable[[Function], Function]) -> Function:
    """A kernel that runs in the interpreter, with the same results, until that has cost time.

    It is for loops that only call other kernels. Compiling one compiles those again, which a
    process that calls it once or twice should not wait for.
    """
    compiled = compile(function)
    return switch_when_hot(function, lambda: compiled, _SECONDS_UNTIL_HOT)


def light_kernel(function: Function) -> Function:
    """A bare kernel without vectors, which is interpreted for small work until that gets hot.

    The size of its first argument must tell how much work it has. Only Python may call it.
    """
    compiled = bare_kernel(function)
    at_first = with_stand_in(compiled, function)

    def call(first: Any, *others: Any) -> Any:
        is_small = first.size <= _MOST_VALUES_INTERPRETED
        return (at_first if is_small else compiled)(first, *others)

    return cast(Function, call)


def with_stand_in(compiled: Function, stand_in: Function) -> Function:
    """`stand_in`, which needs no compiling and gives the same bits, until it has cost time."""

    def quietly(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # as compiled code is
            return stand_in(*arguments)

    return switch_when_hot(cast(Function, quietly), lambda: compiled, _SECONDS_UNTIL_HOT)


def _cached(function: Function, options: dict[str, Any]) -> Function:
    # Numba names the cache files after the function, and would miss a change of bounds checking.
    function.__qualname__ += f"_{core_hash()}_{numba.config.BOUNDSCHECK or 0}"
    compiled = numba.njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # no directory is writable
        compiled.enable_caching()
    load_or_compile = partial(_load_or_compile, compiled, compiled.compile)
    # Ctrl-C is lost if it arrives while LLVM calls back into Python, and spoils that kernel.
    compiled.compile = lambda signature: run_sheltered(partial(load_or_compile, signature))
    return cast(Function, compiled)


def _load_or_compile(compiled: Any, numbas_own: Callable[[Any], Any], signature: Any) -> Any:
    folder = compiled.stats.cache_path
    with collector_paused():
        try:
            entry = numbas_own(signature)
        except (EOFError, pickle.UnpicklingError):  # a crash or a full disk cut a file short
            remove_files_of(compiled.py_func.__qualname__, folder)
            entry = numbas_own(signature)
    if folder is not None and compiled.stats.cache_misses:
        remove_stale_files(folder)
    return entry


def subroutine(function: Function) -> Function:
    """Compile for kernels to call. It has no entry from Python, which saves compile time."""
    return cast(Function, numba.extending.register_jitable(**_INLINED)(function))


def case_of(function: Callable[..., Any], kind: type) -> Callable[[Function], Function]:
    """Mark what compiled code runs for `function` if its first argument is that named tuple."""

    def register(case: Function) -> Function:
        def choose(first: Any, *rest: Any) -> Function | None:
            return case if first.instance_class is kind else None

        numba.extending.overload(function, _INLINED, strict=False)(choose)
        return case

    return register


def when_compiled(function: Function, stand_in: Function) -> None:
    """Let compiled code that calls the plain Python `function` run `stand_in` instead."""
    numba.extending.overload(function, _INLINED, strict=False)(lambda *types: stand_in)
