import pytest

import tflower
from oracle import check, operator_tolerance
from routes import for_each_route
from tools.graph_builder import GraphBuilder, Tensor


def test_fully_connected():
    g = GraphBuilder()
    x = g.input([None, None, 10])
    model = g.build(
        g.op("FULLY_CONNECTED", x, g.weights(7, 10), g.weights(7), fused_activation_function="RELU"),
        g.op("FULLY_CONNECTED", x, g.weights(33, 10), None, keep_num_dims=True),
        g.op("FULLY_CONNECTED", x, g.weights(1, 5)),
    )
    check(model, (1, 1, 10), (3, 5, 10), (2, 8, 10), (0, 3, 10))


def test_fully_connected_cuts_its_input_into_rows():
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, None]), g.weights(3, 4)))
    check(model, (1, 4), (6, 2), (3, 3))


def test_fully_connected_checks_the_depth():
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, None]), g.weights(3, 4), keep_num_dims=True))
    check(model, (1, 4), (6, 4), rejects=[(4, 3)], match="depth 3 and the weights 4")


def test_fully_connected_with_computed_weights():
    g = GraphBuilder()
    x, fixed, free = g.input([None, 6]), g.input([9, 6]), g.input([None, 6])
    model = g.build(g.op("FULLY_CONNECTED", x, fixed, g.weights(9)), g.op("FULLY_CONNECTED", x, free))
    check(model, [(1, 6), (9, 6), (1, 6)], [(7, 6), (9, 6), (20, 6)])


@pytest.mark.parametrize(("adj_x", "adj_y"), [(False, False), (False, True), (True, False), (True, True)])
def test_batch_matmul(adj_x, adj_y):
    g = GraphBuilder()
    x, y = g.input([None] * 4), g.input([None] * 3)

    def make_case(x_batch, y_batch, rows, depth, columns, other_depth=None):
        left, right = (rows, depth), (other_depth or depth, columns)
        return [(*x_batch, *(left[::-1] if adj_x else left)), (y_batch, *(right[::-1] if adj_y else right))]

    check(
        g.build(g.op("BATCH_MATMUL", x, y, adj_x=adj_x, adj_y=adj_y)),
        make_case((1, 1), 1, 1, 1, 1),
        make_case((2, 3), 3, 7, 5, 19),
        make_case((2, 1), 4, 13, 32, 3),
        make_case((2, 3), 1, 2, 9, 40),
        rejects=[make_case((1, 2), 3, 1, 1, 1), make_case((1, 1), 1, 2, 3, 2, other_depth=4)],
    )


def test_batch_matmul_with_constant_weights():
    g = GraphBuilder()
    x = g.input([None, None, 6])
    model = g.build(
        g.op("BATCH_MATMUL", x, g.weights(6, 11)),
        g.op("BATCH_MATMUL", x, g.weights(1, 1, 4, 6), adj_y=True),
        g.op("BATCH_MATMUL", x, g.weights(2, 6, 3)),
    )
    check(model, (1, 1, 6), (2, 9, 6))


def test_signatures_share_one_packed_copy_of_their_weights(tmp_path):
    """As a language model's do, which take one row and many."""
    main = GraphBuilder()
    matrix = main.rng.standard_normal((520, 400), "float32") / 20
    counts = {"decode": 1, "prefill": 37, "any": None}
    for name, rows in counts.items():
        g = GraphBuilder(parent=main) if rows != 1 else main
        x = g.input([rows, 400])
        y = g.op("FULLY_CONNECTED", x, g.constant(matrix))
        g.add_signature(name, {"x": x}, {"y": y})
        g.returns(y)
    data = main.build(Tensor(main.subgraph.outputs[0], matrix.dtype))
    for model in for_each_route(data, ["kernels"]):
        model.save(tmp_path / "model.vmfb")
        assert (tmp_path / "model.vmfb").stat().st_size < 1.2 * matrix.nbytes
        for name, rows in counts.items():
            x = main.rng.standard_normal((rows or 5, 400), "float32")
            operator_tolerance(model.signatures[name](x)[0], x @ matrix.T)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_single_product_of_free_sizes_gets_a_kernel(is_transposed):
    g = GraphBuilder()
    model = g.build(g.op("BATCH_MATMUL", g.input([None, None]), g.input([None, None]), adj_y=is_transposed))
    sizes = [(1, 1, 1), (13, 37, 21)]
    check(model, *([(m, k), (n, k) if is_transposed else (k, n)] for m, k, n in sizes))
    assert all(entry.kernel for entry in tflower.inspect(model, kernels=True).kernels)
