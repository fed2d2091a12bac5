"""Write tables for users: from an operator's signature, or from the calls that a model makes."""
