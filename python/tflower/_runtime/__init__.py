"""Runs compiled programs. Nothing here imports the compiler or the front end."""
