"""Reads models into IR, with the input shapes that the caller asks for."""
