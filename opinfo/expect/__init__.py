"""Expectations: their entries, their lists of failing samples, and what they make of a test."""
