"""What a table is made of, and how tables are found and validated."""
