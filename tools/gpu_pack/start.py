"""A pack's `__main__.py`: unpacks its wheels for this run alone, and starts it."""

import importlib
import sys
import tempfile
import zipfile
from pathlib import Path

if __name__ == "__main__":
    pack = Path(__file__).resolve().parent
    version = (pack / "python-version").read_text().strip()
    if not sys.version.startswith(f"{version}."):
        sys.exit(f"this pack is for Python {version}, not {sys.version.split()[0]}")
    with tempfile.TemporaryDirectory() as packages:
        for wheel in (pack / "wheels").glob("*.whl"):
            zipfile.ZipFile(wheel).extractall(packages)
        sys.path.insert(0, packages)
        sys.exit(importlib.import_module("gpu_pack.run").main(pack))
