"""A pack's `__main__.py`: unpacks its wheels and cases for this run alone, and starts it."""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    pack = Path(__file__).resolve().parent
    version = (pack / "python-version").read_text().strip()
    if not sys.version.startswith(f"{version}."):
        sys.exit(f"this pack is for Python {version}, not {sys.version.split()[0]}")
    with tempfile.TemporaryDirectory() as unpacked:
        for wheel in (pack / "wheels").glob("*.whl"):
            shutil.unpack_archive(wheel, unpacked, "zip")
        shutil.unpack_archive(pack / "cases.tar.xz", unpacked)
        sys.path.insert(0, unpacked)
        sys.exit(importlib.import_module("gpu_pack.run").main(Path(unpacked)))
