"""Applies `outputs`, which ends a model at named tensors."""

import difflib
import re
from collections.abc import Mapping, Sequence

from .._errors import InputError
from .tflite.editor import Editor
from .tflite.graph import Tensor


def cut(data: bytes, name: str, outputs: str | Sequence[str], signature: str | None) -> bytes:
    """The model keeps all its inputs, and its other signatures."""
    editor = Editor(data, name, signature)
    subgraph = editor.subgraph
    computed = [*subgraph.inputs, *(tensor for op in subgraph.operators for tensor in op.outputs)]
    known = {tensor.name.removesuffix(":0"): tensor for tensor in computed}
    known |= {tensor.name: tensor for tensor in computed}
    known |= {label: tensor for tensor, label in editor.signature.named_outputs}
    known.pop("", None)

    names = _split(outputs, known) if isinstance(outputs, str) else outputs
    if not isinstance(names, Sequence) or not names or not all(isinstance(each, str) for each in names):
        raise InputError(f"the outputs have to be one or more names of tensors, not {outputs!r}")
    for wanted in names:
        if wanted not in known:
            close = [each for each in known if wanted and wanted in each][:3]
            close = close or difflib.get_close_matches(wanted, known)
            hint = f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
            raise InputError(f"cannot cut {name}: it computes no tensor {wanted!r}{hint}")
        if sum(tensor.name == wanted for tensor in computed) > 1:
            raise InputError(f"cannot cut {name}: it has several tensors named {wanted!r}")

    editor.set_outputs(list(dict.fromkeys(known[wanted] for wanted in names)), {})
    # It describes the old outputs, by position.
    editor.drop_metadata(b"TFLITE_METADATA")
    return editor.write({})


def _split(text: str, known: Mapping[str, Tensor]) -> list[str]:
    """A name may hold commas, so the known ones come first."""
    names = [re.escape(name) for name in sorted(known, key=len, reverse=True) if "," in name]
    return [name.strip() for name in re.findall(rf"\s*({'|'.join([*names, '[^,]+'])})\s*(?:,|$)", text)]
