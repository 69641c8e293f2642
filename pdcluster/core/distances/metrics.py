"""The metrics. Nothing here is compiled."""

from typing import NamedTuple


class Metric(NamedTuple):
    """A distance by its canonical name.

    `p` is Minkowski's exponent. `kinds` tells Gower what each column holds: "interval" (numbers,
    or codes of ordered categories), "nominal" (codes) or "asymmetric" (0 or 1, where two zeros
    say nothing).
    """

    name: str
    p: float = 2.0
    kinds: tuple[str, ...] = ()
