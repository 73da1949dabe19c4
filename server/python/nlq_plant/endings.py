"""How an episode ends: Ending in plant.proto."""

RUNNING, HORIZON, TRUNCATED, TERMINATED, DIVERGED, FAILED = range(6)
NAMES = ("running", "horizon", "truncated", "terminated", "diverged", "failed")
