import inspect
import re
import zlib
from pathlib import Path

import pytest

import routes

# By default each route gets one test in this many.
SHARES = {"kernels": 1, "plain": 4, "vulkan": 16, "cuda": 48}


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """No test touches the real cache."""
    monkeypatch.delenv("TFLOWER_NO_CACHE", raising=False)
    folder = tmp_path_factory.mktemp("home") / "cache"
    monkeypatch.setenv("TFLOWER_CACHE_DIR", str(folder))
    return folder


def pytest_addoption(parser):
    parser.addoption("--models", type=Path, help="a folder of .tflite files to compare with LiteRT")
    parser.addoption("--graphs", type=int, default=24, help="how many random graphs to try")
    parser.addoption("--keras", action="store_true", help="try every Keras layer and application")
    parser.addoption("--record", type=Path, help="a folder for the cases of a GPU pack, which are not run")
    parser.addoption(
        "--route",
        action="append",
        choices=list(routes.ROUTES),
        help="how all end-to-end tests compile; repeat it for several "
        "(default: kernels, and a share of the tests for each of the others)",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    number = zlib.crc32(item.nodeid.encode())
    usual = [route for route, share in SHARES.items() if number % share == 0]
    if item.get_closest_marker("gpu"):
        usual = ["vulkan", "cuda"]
    routes.selected[:] = item.config.getoption("--route") or usual
    routes.not_run.clear()
    if folder := item.config.getoption("--record"):
        routes.selected.clear()
        routes.recording[:] = [
            folder / re.sub(r"\W+", "_", f"{item.path.stem}_{item.name}").replace("test_", "")
        ]
    result = yield
    if routes.not_run and item.config.getoption("--route"):
        pytest.skip(f"compiled, but not run: {routes.not_run[0]}")
    return result


def pytest_collection_modifyitems(config, items):
    if config.getoption("--record"):
        items[:] = [item for item in items if "from oracle import" in inspect.getsource(item.module)]


def pytest_generate_tests(metafunc):
    if metafunc.function.__name__.startswith("test_random_graph"):
        metafunc.parametrize("seed", range(metafunc.config.getoption("--graphs")))
    if "model_path" in metafunc.fixturenames:
        folder = metafunc.config.getoption("--models")
        paths = sorted(folder.glob("*.tflite")) if folder else []
        metafunc.parametrize("model_path", paths, ids=[path.stem for path in paths])
