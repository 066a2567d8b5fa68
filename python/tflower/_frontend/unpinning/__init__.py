"""Frees the sizes that an exporter folded into a model's constants. docs/unpinning.md has the method."""
