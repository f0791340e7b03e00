"""Put on PYTHONPATH, this folder makes Python, and its children, log what they read."""
