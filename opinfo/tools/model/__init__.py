"""`opinfo.compare()`: run a model on a backend, and check each kernel call that it makes."""
