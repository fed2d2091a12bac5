"""`opinfo.check`: one kernel against its reference, as a table that is made on the spot."""
