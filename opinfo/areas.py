"""The areas beyond one plain operator call, which a backend may have or lack. Needs no torch."""

# A record belongs to one of the first, and a check to one of the second.
OF_RECORDS = ("foreach", "optimizers", "recurrent", "language_models", "transfers")
OF_CHECKS = ("autocast", "second_derivatives", "state", "chains", "dynamic_shapes", "threads")
AREAS = frozenset((*OF_RECORDS, *OF_CHECKS))
