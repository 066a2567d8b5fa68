from pathlib import Path

import oracle


def pytest_addoption(parser):
    parser.addoption("--models", type=Path, help="a folder of .tflite files to compare with LiteRT")
    parser.addoption(
        "--route",
        action="append",
        choices=list(oracle.ROUTES),
        help="how the end-to-end tests compile; repeat it for several (default: kernels and plain)",
    )


def pytest_configure(config):
    oracle.selected_routes[:] = config.getoption("--route") or ["kernels", "plain"]
