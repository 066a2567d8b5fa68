from pathlib import Path

import oracle


def pytest_addoption(parser):
    parser.addoption("--models", type=Path, help="a folder of .tflite files to compare with LiteRT")
    parser.addoption("--graphs", type=int, default=40, help="how many random graphs to try")
    parser.addoption(
        "--route",
        action="append",
        choices=list(oracle.ROUTES),
        help="how the end-to-end tests compile; repeat it for several (default: kernels and plain)",
    )


def pytest_configure(config):
    oracle.selected_routes[:] = config.getoption("--route") or ["kernels", "plain"]


def pytest_generate_tests(metafunc):
    if metafunc.function.__name__ == "test_random_graph":
        metafunc.parametrize("seed", range(metafunc.config.getoption("--graphs")))
    if "model_path" in metafunc.fixturenames:
        folder = metafunc.config.getoption("--models")
        paths = sorted(folder.glob("*.tflite")) if folder else []
        metafunc.parametrize("model_path", paths, ids=[path.stem for path in paths])
