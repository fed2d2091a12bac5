"""Pure functions from what a call had to do, and what it did, to findings."""
