"""The bundled tables, one file for each operator family. Files that start with `_` hold shared rows."""

# On another release, a row that the CPU rejects counts as having no reference instead of as a mistake.
# So does, on a later one, an error row that the CPU accepts.
WRITTEN_FOR_TORCH = "2.13"
