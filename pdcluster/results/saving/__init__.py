"""The JSON file of a model. `docs/labels-and-models.md` describes the format."""
