"""The numbering of LiteRT's file format. A test compares it with the schema that LiteRT ships."""

from typing import NamedTuple

SCHEMA_VERSION = 3

OPERATORS = str.split("""
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP
    FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION
    LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN
    SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD
    UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE
    UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX
    DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER
    GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL
    NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR
    ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL
    FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE
    CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE
    MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND
    SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE
    BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT
    HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS
    RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1
    UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN
    BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY
    STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM
    STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS
    STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM
    STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT
    STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT
    STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA
    STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER
    STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE
    STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE
""")

TENSOR_TYPES = str.split("""
    FLOAT32 FLOAT16 INT32 UINT8 INT64 STRING BOOL INT16 COMPLEX64 INT8 FLOAT64 COMPLEX128 UINT64 RESOURCE
    VARIANT UINT32 UINT16 INT4 BFLOAT16 INT2 UINT4 FLOAT8_E4M3FN FLOAT8_E5M2
""")


class ElementType(NamedTuple):
    mlir: str
    # A type that holds the same bits.
    numpy: str


ELEMENT_TYPES = {
    "BOOL": ElementType("i1", "bool"),
    **{f"INT{bits}": ElementType(f"i{bits}", f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": ElementType(f"ui{bits}", f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"FLOAT{bits}": ElementType(f"f{bits}", f"float{bits}") for bits in (16, 32, 64)},
    "INT4": ElementType("i8", "int8"),
    "BFLOAT16": ElementType("bf16", "uint16"),
    "COMPLEX64": ElementType("complex<f32>", "complex64"),
}

ENUMS = {
    "kernel_type": ["FULL", "BASIC"],
    "mirror": ["REFLECT", "SYMMETRIC"],
    "activation": ["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"],
    "padding": ["SAME", "VALID"],
    "weights_format": ["DEFAULT", "SHUFFLED4x16INT8"],
}


class Options(NamedTuple):
    """A table of options. Each field becomes the attribute of the same name."""

    tag: int
    # `name:kind` or `name:kind=default` for each slot, or `-` for one that is not needed.
    fields: str
    # Whether the table is in the second of an operator's two unions.
    in_second_union: bool = False


_ACTIVATION = "fused_activation_function:activation"
_STRIDES = "padding:padding stride_w:int stride_h:int"
_DILATIONS = "dilation_w_factor:int=1 dilation_h_factor:int=1"
_CLIPS = "cell_clip:float proj_clip:float"

_OPTIONS = {
    "ADD": Options(11, f"{_ACTIVATION} pot_scale_int16:bool=1"),
    "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D": Options(
        5, f"{_STRIDES} filter_width:int filter_height:int {_ACTIVATION}"
    ),
    "BATCH_MATMUL": Options(101, "adj_x:bool adj_y:bool"),
    "BIDIRECTIONAL_SEQUENCE_LSTM": Options(
        69, f"{_ACTIVATION} {_CLIPS} merge_outputs:bool time_major:bool=1"
    ),
    "BIDIRECTIONAL_SEQUENCE_RNN": Options(70, f"time_major:bool {_ACTIVATION} merge_outputs:bool"),
    "BUCKETIZE": Options(115, "boundaries:floats"),
    "CALL_ONCE": Options(103, "init_subgraph_index:int"),
    "CONCATENATION": Options(10, f"axis:int {_ACTIVATION}"),
    "CONV_2D": Options(1, f"{_STRIDES} {_ACTIVATION} {_DILATIONS}"),
    "CONV_3D CONV_3D_TRANSPOSE": Options(
        106,
        f"padding:padding stride_d:int stride_w:int stride_h:int {_ACTIVATION} "
        f"dilation_d_factor:int=1 {_DILATIONS}",
    ),
    "CUMSUM": Options(102, "exclusive:bool reverse:bool"),
    "DEPTHWISE_CONV_2D": Options(2, f"{_STRIDES} depth_multiplier:int {_ACTIVATION} {_DILATIONS}"),
    "DEPTH_TO_SPACE": Options(94, "block_size:int"),
    "DIV": Options(29, _ACTIVATION),
    "FAKE_QUANT": Options(58, "min:float max:float num_bits:int"),
    "FULLY_CONNECTED": Options(8, f"{_ACTIVATION} weights_format:weights_format keep_num_dims:bool"),
    "GATHER": Options(23, "axis:int batch_dims:int"),
    "GELU": Options(116, "approximate:bool"),
    "IF": Options(92, "then_subgraph_index:int else_subgraph_index:int"),
    "L2_NORMALIZATION": Options(12, _ACTIVATION),
    "LEAKY_RELU": Options(75, "alpha:float"),
    "LOCAL_RESPONSE_NORMALIZATION": Options(13, "radius:int bias:float alpha:float beta:float"),
    "LSTM": Options(14, f"{_ACTIVATION} {_CLIPS} kernel_type:kernel_type"),
    "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM": Options(27, "keep_dims:bool"),
    "MIRROR_PAD": Options(77, "mode:mirror"),
    "MUL": Options(21, _ACTIVATION),
    "ONE_HOT": Options(61, "axis:int"),
    "PACK": Options(59, "values_count:int axis:int"),
    "RESHAPE": Options(17, "new_shape:ints"),
    "RESIZE_BILINEAR": Options(15, "- - align_corners:bool half_pixel_centers:bool"),
    "RESIZE_NEAREST_NEIGHBOR": Options(74, "align_corners:bool half_pixel_centers:bool"),
    "REVERSE_SEQUENCE": Options(87, "seq_dim:int batch_dim:int"),
    "RNN": Options(7, _ACTIVATION),
    "SOFTMAX": Options(9, "beta:float"),
    "SPACE_TO_DEPTH": Options(19, "block_size:int"),
    "SPLIT": Options(35, "num_splits:int"),
    "SPLIT_V": Options(79, "num_splits:int"),
    "SQUEEZE": Options(30, "squeeze_dims:ints"),
    "STABLEHLO_COMPOSITE": Options(21, "- decomposition_subgraph_index:int", in_second_union=True),
    "STRIDED_SLICE": Options(
        32, "begin_mask:int end_mask:int ellipsis_mask:int new_axis_mask:int shrink_axis_mask:int offset:bool"
    ),
    "SUB": Options(28, f"{_ACTIVATION} pot_scale_int16:bool=1"),
    "SVDF": Options(6, f"rank:int {_ACTIVATION}"),
    "TRANSPOSE_CONV": Options(49, f"{_STRIDES} {_ACTIVATION}"),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Options(71, f"{_ACTIVATION} {_CLIPS} time_major:bool"),
    "UNIDIRECTIONAL_SEQUENCE_RNN": Options(31, f"time_major:bool {_ACTIVATION}"),
    "UNPACK": Options(64, "num:int axis:int"),
    "VAR_HANDLE": Options(111, "container:string shared_name:string"),
    "WHILE": Options(93, "cond_subgraph_index:int body_subgraph_index:int"),
}
OPTIONS = {operator: options for operators, options in _OPTIONS.items() for operator in operators.split()}

# How many operands an op has, where a file may leave out the last ones.
OPERAND_COUNTS = {
    "CONV_2D": 3,
    "CONV_3D": 3,
    "CONV_3D_TRANSPOSE": 4,
    "DEPTHWISE_CONV_2D": 3,
    "FULLY_CONNECTED": 3,
    "TRANSPOSE_CONV": 4,
}

# The operands that an operator updates in place.
STATE_OPERANDS = {
    "BIDIRECTIONAL_SEQUENCE_LSTM": [35, 36, 37, 38],
    "BIDIRECTIONAL_SEQUENCE_RNN": [4, 8],
    "LSTM": [18, 19],
    "RNN": [4],
    "SVDF": [4],
    "UNIDIRECTIONAL_SEQUENCE_LSTM": [18, 19],
    "UNIDIRECTIONAL_SEQUENCE_RNN": [4],
}
