"""Compute a sample's reference, run it on a backend, and judge the one against the other."""
