"""`opinfo explore`: search beyond the tables. docs/explore.md says how."""
