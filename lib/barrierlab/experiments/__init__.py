"""Measurements that are not sweeps, one to a module. Each gives rows to `Study.table`."""
