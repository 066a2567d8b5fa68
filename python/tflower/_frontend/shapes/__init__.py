"""The sizes and layouts that a caller asks for, and what a model's graph makes of them."""
