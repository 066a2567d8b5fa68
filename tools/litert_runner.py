"""Runs a model in LiteRT, at any input size, for the tests and the benchmark."""

from tflower._workbench import litert


class LiteRT(litert.LiteRT):
    """Raises LiteRT's own errors, so that a test cannot take them for ours."""

    def __init__(self, model: bytes, *, reference: bool = True, threads: int = 1) -> None:
        """The reference kernels are the oracle. Without them, LiteRT uses its default, XNNPACK."""
        super().__init__(model, reference=reference, threads=threads)
        self.inputs = self.interpreter.get_input_details()

    def _translate(self, error: Exception, is_unsupported: bool) -> Exception:
        return error
