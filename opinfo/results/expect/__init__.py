"""From results to the xfail entries that would make them green."""
