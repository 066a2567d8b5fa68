"""Takes IR through the stages, and hands it to IREE's compiler."""
