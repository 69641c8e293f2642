"""Errors of the core that the edge restates or acts on."""

from pdcluster.core.arrays import Ints


class RowError(ValueError):
    """A fault of certain rows. Each `{}` in the template stands for one of them."""

    def __init__(self, template: str, *rows: int) -> None:
        super().__init__(template, *rows)
        self.template, self.rows = template, rows

    def __str__(self) -> str:
        return self.template.format(*self.rows)

    def renumbered(self, numbers: Ints) -> "RowError":
        """The same fault, where each row `i` is known as `numbers[i]`."""
        return RowError(self.template, *sorted(int(numbers[row]) for row in self.rows))


class TooFewRowsError(ValueError):
    """More clusters were asked for than there are `distinct` rows."""

    def __init__(self, message: str, distinct: int) -> None:
        super().__init__(message, distinct)
        self.message, self.distinct = message, distinct

    def __str__(self) -> str:
        return self.message
