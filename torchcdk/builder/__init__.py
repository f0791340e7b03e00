"""The Linux side of a build. It runs under its own pinned Python, in Docker or on the host."""
