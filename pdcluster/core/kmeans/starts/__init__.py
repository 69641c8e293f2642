"""Where runs begin: seedings, and the samples and random numbers behind them."""
