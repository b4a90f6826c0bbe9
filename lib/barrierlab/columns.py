"""The columns of docs/results.md. Any column that is not named here as an outcome is an axis."""

FIXED = (
    "barrier",
    "device",
    "participants",
    "threads",
    "payload_bytes",
    "skew_ns",
    "traffic",
    "status",
    "reason",
    "samples",
    "median_ns",
)

STATUSES = ("ok", "skipped", "failed", "hung")

# Only `ok` rows have these.
FIGURES = (
    *("samples", "median_ns", "q1_ns", "q3_ns", "p99_ns", "cycles", "iqr_cycles", "p99_cycles"),
    *("clock_mhz", "setup_ns", "traffic_rate", "gb_per_s"),
)
LABELS = ("status", "reason", "note", "orders", "source_hash")
OUTCOMES = (*LABELS, *FIGURES)
