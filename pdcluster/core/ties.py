"""How far exact ties follow R."""

# Up to this many rows every sum is formed in R's order, so that even ties fall as they do in R.
ROWS_WITH_R_TIES = 2000
