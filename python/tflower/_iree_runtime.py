"""IREE's runtime, without the package `iree.runtime` around it, which takes over a second to import."""

from iree._runtime.libs import _runtime as rt

__all__ = ["rt"]
