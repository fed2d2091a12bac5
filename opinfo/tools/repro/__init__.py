"""Shrink a failing sample, say what the failure depends on, and write it as a script."""
