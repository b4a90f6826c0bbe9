"""Code that runs inside the worker. Nothing outside this package imports CuPy."""
