"""Reads the project's TableGen records, for the scripts that generate pages of the docs."""

import json
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
_LLVM = Path("/usr/lib/llvm-22")

Record = dict[str, Any]


def read_records(path: str) -> Record:
    """`path` is relative to include/tflower."""
    includes = [f"-I{ROOT / 'include'}", f"-I{_LLVM / 'include'}"]
    command = [_LLVM / "bin/llvm-tblgen", "--dump-json", ROOT / "include/tflower" / path]
    records: Record = json.loads(subprocess.check_output([*map(str, command), *includes]))
    return records


def get_instances(records: Record, class_name: str) -> list[Record]:
    return [records[name] for name in records["!instanceof"][class_name]]
