"""From a table's row to its samples: what to derive, with which values, laid out and called how."""
