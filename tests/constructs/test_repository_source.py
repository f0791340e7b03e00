"""A repository as a function's source."""

import pytest
from aws_cdk import Stack
from aws_cdk.assertions import Template

from torchcdk import TorchFunction
from torchcdk.errors import TorchCdkError
from torchcdk.testing import offline_app

PINNED = f"hf://owner/name@{'a' * 40}"


def test_a_stack_that_skips_bundling_reads_nothing(monkeypatch):
    for name in ("model_info", "hf_hub_download"):
        monkeypatch.setattr(f"huggingface_hub.{name}", None)
    stack = Stack(offline_app(), "Stack")
    TorchFunction(stack, "Bare", source=PINNED, memory_size=256)
    keyed = TorchFunction(stack, "Keys", settings={"source": PINNED, "quantize": "int8"})
    assert keyed.spec.quantize == "int8"
    Template.from_stack(stack).resource_count_is("AWS::Lambda::Function", 2)


def test_a_function_needs_settings_or_a_source():
    with pytest.raises(TorchCdkError, match="give settings=FILE, or a repository"):
        TorchFunction(Stack(offline_app(), "Stack"), "Nothing")
