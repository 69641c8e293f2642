"""A fitted model, what it is made of, and how it labels new rows."""
