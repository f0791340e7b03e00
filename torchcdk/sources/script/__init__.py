"""Runs the user's own Python, and keeps what it made."""
