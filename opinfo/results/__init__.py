"""Results files, and what is made of them. Nothing here needs torch or pytest. docs/results.md has the format."""
