"""Refusing work that would not fit, before it allocates."""

from pdcluster.core.runtime import settings

# Asking the system costs more than a small fit does, and this much is always there.
_ALWAYS_FREE = 16_000_000


def budget() -> int:
    """Bytes that one piece of work may allocate.

    The user's figure stands even if less is reported free: macOS, for one, makes room on demand.
    """
    from pdcluster.core.runtime.machine import free_memory

    return settings.current().max_memory or free_memory()


def fits(needed: int) -> bool:
    if needed <= min(_ALWAYS_FREE, settings.current().max_memory or _ALWAYS_FREE):
        return True
    return needed <= budget()


def require(needed: int, work: str, instead: str) -> None:
    """Raise `MemoryError` unless `needed` bytes fit; `instead` is a sentence on what would."""
    if not fits(needed):
        allowed = budget()
        source = "max_memory is" if settings.current().max_memory else "there is only"
        raise MemoryError(
            f"{work} needs {spell_bytes(needed)} ({needed:,} bytes), "
            f"but {source} {spell_bytes(allowed)}. {instead}"
        )


def spell_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"
