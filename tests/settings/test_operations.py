import pytest
import torch

from torchcdk.settings.operations import operators
from torchcdk.spec import Spec, TypeArgument

X = torch.randn(3, 4, generator=torch.Generator().manual_seed(0))
DTYPES = {"double": torch.float64, "long": torch.int64}


def settings(operations, arguments):
    return f"""
        input: {{type: float, shape: [3, 4]}}
        return:
          result:
            operations: {operations}
            arguments: {arguments}
        """


def call(operation, tensor):
    operator = getattr(getattr(torch.ops.aten, operation.name), operation.overload or "default")
    values = [DTYPES[a.type] if isinstance(a, TypeArgument) else a for a in operation.arguments]
    names = [argument.name for argument in operator._schema.arguments]
    result = operator(**dict(zip(names, [tensor, *values], strict=False)))
    return result[0] if isinstance(result, tuple) else result


@pytest.mark.parametrize(
    ("operations", "arguments", "expected"),
    [
        ("argmax", "null", X.argmax()),
        ("argmax", "0", X.argmax(0)),
        ("torch::argmax", '"1,true"', X.argmax(1, True)),
        ("torch.argmax", "[[1, 1]]", X.argmax(1, True)),
        ("argmax", '"c10::nullopt, /*keepdim=*/true"', X.argmax(None, True)),
        ("[sigmoid, argmax]", "[[], 1]", X.argmax(1)),
        ("[sum, neg]", "0", -X.sum(0)),
        ("[neg, sum]", "[null, 0]", -X.sum(0)),
        ("sum", "torch::kDouble", X.sum(dtype=torch.float64)),
        ("sum", '"{0, 1}, false, at::ScalarType::Double"', X.double().sum()),
        ("softmax", "[[-1, torch::kFloat64]]", X.softmax(-1, torch.float64)),
        ("permute", "[[[1, 0]]]", X.T),
        ("permute", '"{1,0}"', X.T),
        ("reshape", '"torch::IntArrayRef{2, -1}"', X.reshape(2, 6)),
        ("std", "1", X.std(1)),
        ("std", "0", X.std(0)),
        ("std", "false", X.std(unbiased=False)),
        ("var", "[[1, 0]]", X.var(1, unbiased=False)),
        ("norm", "[[1, 0]]", X.norm(1, 0)),
        ("max", "1", X.max(1).values),
        ("topk", "[[2, 0, no]]", X.topk(2, 0, largest=False).values),
        ("sort", "0", X.sort(0).values),
        ("round", "1", X.round(decimals=1)),
        ("clamp", "[[null, 0.5]]", X.clamp(max=0.5)),
        ("clamp", '"-INFINITY, 0.5f"', X.clamp(max=0.5)),
        ("mul", "1e-3", X * 1e-3),
        ("gt", "0", X > 0),
        ("div", """'0.5, "floor"'""", X.div(0.5, rounding_mode="floor")),
        ("gelu", "tanh", torch.nn.functional.gelu(X, approximate="tanh")),
        ("quantile", "1", X.max()),
        ("special::expit", "[]", X.sigmoid()),
        ("linalg::vector_norm", "[[2, 1]]", X.norm(2, 1)),
        ("relu_", "null", X.relu()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_call_means_what_it_does_in_cpp(load, operations, arguments, expected):
    spec = load(settings(operations, arguments))
    carried = Spec.model_validate_json(spec.model_dump_json())
    assert repr(carried) == repr(spec)

    tensor = X
    for operation in spec.outputs[0].operations:
        tensor = call(operation, tensor)
    torch.testing.assert_close(tensor, expected)


@pytest.mark.parametrize(
    ("operations", "arguments", "cause"),
    [
        ("system", "null", "`system` is no torch:: function"),
        ("'argmax(output); abort'", "null", "is no torch:: function"),
        ("view", "null", "Did you mean `reshape`?"),
        ("softmax", "null", "takes (int dim, ScalarType? dtype=None), but no arguments"),
        ("argmax", "1.5", "[1.5] does not fit"),
        ("argmax", "'1); abort('", "does not fit"),
        ("argmax", "[1, true]", "more entries (2) than operations (1)"),
        ("argmax", "99999999999999999999", "does not fit"),
        ("sigmoid", "1", "takes (), but"),
        ("permute", "[[1, 0]]", "write the entry as [[1, 0]]"),
        ("permute", "{1, 0}", "in quotes"),
        ("permute", "'{1, 0'", "Cannot read"),
        ("matmul", "2", "second tensor"),
    ],
)
def test_what_cannot_be_called_is_refused(refusal, operations, arguments, cause):
    assert cause in refusal(settings(operations, arguments))


def test_every_listed_overload_is_the_dispatchers_own():
    for name, overloads in operators().items():
        for overload in overloads:
            schema = getattr(getattr(torch.ops.aten, name), overload.name or "default")._schema
            listed = [parameter.split()[1].partition("=")[0] for parameter in overload.parameters]
            assert listed == [argument.name for argument in schema.arguments[1:]]
