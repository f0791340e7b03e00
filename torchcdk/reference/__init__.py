"""What a function should answer, worked out in Python. It owes nothing to the C++.

Only the builder imports it. `probes` and `distances` need no torch, so the check starts quickly.
"""
