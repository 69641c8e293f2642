"""Refusing a polars that is too old. As an extra, it may be installed at any version."""

import re

OLDEST = "1.36.1"  # as in pyproject.toml


def is_supported() -> bool:
    import polars as pl

    # polars has an empty version if its compiled part is missing.
    return _parts(pl.__version__) >= _parts(OLDEST)


def require() -> None:
    import polars as pl

    if not is_supported():
        raise ImportError(
            f"pdcluster needs polars {OLDEST} or later, but this is polars {pl.__version__}. "
            "Run: pip install --upgrade polars"
        )


def _parts(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
