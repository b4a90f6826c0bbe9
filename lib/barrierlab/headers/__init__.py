"""A header as people read it and take it home."""
