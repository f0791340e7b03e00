"""Helpers for the tests of an app that uses torchcdk."""

from torchcdk.testing.function import errors_of, example_requests, local_function
from torchcdk.testing.templates import masked_template, offline_app

__all__ = ["errors_of", "example_requests", "local_function", "masked_template", "offline_app"]
