"""Results tables: their columns, their files, replaying them and comparing them."""
