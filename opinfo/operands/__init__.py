"""Build the tensors of a case, in each layout, with guard memory around them."""
