"""Scripts for developers. Run them from the checkout's root, as in `python -m tools.bench.benchmark`."""
