"""Whole kernels: from a source file, PTX or a DSL's function to a verdict."""
