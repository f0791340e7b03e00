"""Downloads, installs and starts the builder."""
