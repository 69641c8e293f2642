"""How much memory a fit takes. Nothing here is compiled."""

# Up to here all distances are kept, in 32 MB, and the search can afford to run PAM itself too.
MOST_ROWS_IN_A_TABLE = 2000
# A solution has seven numbers for each row, each of two chains holds up to four solutions, and
# sorting the rows and bounding the candidates take a dozen more.
_BYTES_PER_ROW = 8 * (7 * 8 + 12)
# The sorting keys with their temporaries; later the distinct rows, transformed and in cells.
_COPIES_OF_THE_ROWS = 6


def working_bytes(count: int, width: int) -> int:
    """Many rows may need a table too, since equal ones count once."""
    return 8 * min(count, MOST_ROWS_IN_A_TABLE) ** 2 + bytes_without_table(count, width)


def bytes_without_table(count: int, width: int) -> int:
    return count * (8 * _COPIES_OF_THE_ROWS * width + _BYTES_PER_ROW)
