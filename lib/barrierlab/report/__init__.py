"""The static site: notebooks are executed, then they and the results are rendered."""
