"""The columns of a results table. Any column that is not named here as an outcome is an axis."""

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
FIGURES = {
    "samples": "launches timed",
    "median_ns": "median over the samples of a launch's mean time a round",
    "q1_ns": "lower quartile of the samples",
    "q3_ns": "upper quartile of the samples",
    "p99_ns": "99th percentile of single rounds",
    "cycles": "median, in SM cycles",
    "iqr_cycles": "distance between the quartiles, in SM cycles",
    "p99_cycles": "99th percentile of single rounds, in SM cycles",
    "clock_mhz": "SM clock during the samples",
    "setup_ns": "time to construct the barrier, outside the time a round",
    "traffic_rate": "what the background traffic reached: GB/s, or atomics a microsecond",
    "gb_per_s": "payload bandwidth",
}

# `note` says when a point is noisy or the clock moved.
LABELS = ("status", "reason", "note", "orders", "source_hash")

OUTCOMES = (*LABELS, *FIGURES)
