"""The tables from `explain` and `rules`, and their wording."""
