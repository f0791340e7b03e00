"""Makes a Python class and its weights into a model that needs no Python.

It runs on the host, as a process of its own, with whatever torch the user has.
"""
