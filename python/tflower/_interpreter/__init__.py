"""A stand-in for LiteRT's `Interpreter`."""
