"""What can be measured: the catalogue, families, axes and plans. It starts no process."""
