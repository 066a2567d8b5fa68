"""`python -m tflower` is the `tflower` command."""

import sys

from ._cli import main

sys.exit(main())
