"""Opens GPUs, and moves arrays to them and back."""
