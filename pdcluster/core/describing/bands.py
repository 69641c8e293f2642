"""What counts as slight and as great, between a group and the other rows in standard deviations.

They stand apart from the kernels, so that wording needs no Numba.
"""

SLIGHT_CONTRAST = 0.5  # Cohen's medium
GREAT_CONTRAST = 1.5  # the group's mean then lies beyond more than nine in ten of all rows
