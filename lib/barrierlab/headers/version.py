"""The version of the package and of its headers. The build reads it here."""

__version__ = "0.2.0"
