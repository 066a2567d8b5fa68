"""The folder that `tools/gpu-pack` makes. All but `workloads.py` goes into it, and needs no compiler."""
