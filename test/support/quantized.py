"""What the tests of quantised operators share."""

TYPES = ["int8", "uint8", "int16"]


def parameters(dtype, scale, zero_point):
    """The scale and zero point of an int8 tensor, carried over to `dtype`."""
    return {"int8": (scale, zero_point), "uint8": (scale, zero_point + 128), "int16": (scale / 256, 0)}[dtype]
