"""Generates the reference pages of the docs."""
