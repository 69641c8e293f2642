"""The kinds of arithmetic that the kernels know. Several metrics may share one."""

# These five need nothing but the gap in each column, and are called plain.
EUCLIDEAN = 0
SQUARES = 1
HALF_SQUARES = 2  # between unit vectors this is 1 − u·v, but never cancels or turns negative
MANHATTAN = 3
MAXIMUM = 4

MINKOWSKI = 5
GOWER = 6
CANBERRA = 7
BRAY_CURTIS = 8
JACCARD = 9
GREAT_CIRCLE = 10

SUMS_OF_SQUARES = (EUCLIDEAN, SQUARES, HALF_SQUARES)
PLAIN = (*SUMS_OF_SQUARES, MANHATTAN, MAXIMUM)
