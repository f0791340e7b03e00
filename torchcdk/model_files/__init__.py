"""The files that models come in, read with no torch: formats, archives and labels."""
