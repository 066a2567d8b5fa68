"""Models whose one constant is stored sparsely."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tools.graph_builder import GraphBuilder


def make_dense_level(size):
    level = schema.DimensionMetadataT()
    level.denseSize = size
    return level


def make_sparse_level(segments, indices, vector):
    level = schema.DimensionMetadataT()
    level.format = schema.DimensionType.SPARSE_CSR
    level.arraySegmentsType = level.arrayIndicesType = getattr(schema.SparseIndexVector, vector)
    level.arraySegments, level.arrayIndices = (getattr(schema, vector + "T")() for _ in range(2))
    level.arraySegments.values, level.arrayIndices.values = segments, indices
    return level


def build_sparse(count, levels, block_map=(), shape=(4, 6)):
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap = list(range(len(levels))), list(block_map)
    sparsity.dimMetadata = levels
    g = GraphBuilder()
    stored = g.constant(np.arange(1, count + 1, dtype="float32"), shape=shape, sparsity=sparsity)
    return g.build(g.op("ADD", g.input([4, 6]), g.op("DENSIFY", stored)))
