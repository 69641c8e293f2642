"""Numba's compiler, made to say that it runs and to skip work whose result nobody uses."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from pdcluster.core.runtime import progress

_NOTICE = (
    "pdcluster is compiling for this computer. Each algorithm does so at its first use, which "
    "takes a few seconds; pdcluster.precompile() does it for all of them."
)

_has_given_notice = False


@contextmanager
def collector_paused() -> Iterator[None]:
    """Numba makes millions of objects, and looking for cycles among them is a tenth of its time."""
    if not gc.isenabled():  # by the user's choice, or for another thread's kernel
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba makes one only for a kernel that it did not find on disk."""

    def compile_extra(self, function: Any) -> Any:
        global _has_given_notice
        if not _has_given_notice and progress.is_watched() and progress.is_wanted():
            _has_given_notice = True
            print(_NOTICE, file=sys.stderr, flush=True)
        return super().compile_extra(function)


class SubroutineCompiler(Compiler):  # type: ignore[misc]
    """It stops at LLVM's intermediate code, which is all that a kernel takes in when it inlines."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _LibraryToLink(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # Numba knows a function by its entry from Python, which must be built in and unique.
        stand_in = [None].clear
        context.insert_user_function(stand_in, result.fndesc, [result.library])
        return result._replace(entry_point=stand_in)


class _LibraryToLink(JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        """Numba's own would generate the machine code here."""
        self._finalize_dynamic_globals()
        self._finalized = True
