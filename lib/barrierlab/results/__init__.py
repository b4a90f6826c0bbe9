"""Results tables: their columns, their files, and comparing them."""
