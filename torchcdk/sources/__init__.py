"""Opens each kind of `source` on the host, and gives the builder its model."""
