"""What builds keep on the host, and the keys that it is kept under."""
