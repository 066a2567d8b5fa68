"""Reads a `.tflite` file into the tfl dialect."""
