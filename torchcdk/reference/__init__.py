"""What a function should answer, worked out in Python. It owes nothing to the C++.

`probes` and `distances` need no torch, so the check starts quickly. `tensors`, `difference` and
`saving` need only torch, since a user's class is saved with them outside the builder.
"""
