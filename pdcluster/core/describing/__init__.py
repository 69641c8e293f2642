"""What sets a cluster apart: effects of columns, and rules that pick out its rows."""
