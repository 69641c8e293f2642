"""Drawing, from arrays and plain names. The rest of the package imports this on first use."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "Pictures need matplotlib, which is not installed. Run: python -m pip install matplotlib",
        name="matplotlib",
    ) from error
