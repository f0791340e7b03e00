"""What the host asks of the builder, and what it hears back. Both travel as JSON."""

from pathlib import Path

from torchcdk.spec import Frozen, Spec

SOURCE_SUFFIXES = frozenset({".c", ".cc", ".cpp", ".cxx", ".c++", ".C"})
CODE_SUFFIXES = SOURCE_SUFFIXES | {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp"}


class LayerJob(Frozen):
    """Turn a model file into the files of a layer."""

    spec: Spec
    """Its `examples` and `tokenizer` point at the builder's copies."""
    model: Path
    """The model, with any files that it needs beside it."""
    name: str
    custom_handler: bool = False
    """Hand-edited C++ may feed the model otherwise than the settings say."""


class LayerReport(Frozen):
    """What a layer's build found. It is cached with the layer."""

    lines: tuple[str, ...] = ()
    """Shown to the user: what was done, the parity figures, what went unchecked."""
    worst_error: float | None = None
    top1_agreement: float | None = None
    probe: str | None = None
    """A JSON request that the model is known to take, for starting the function once."""


class FunctionJob(Frozen):
    """Compile a folder of C++ into the files of a function."""

    sources: Path
    library: Path
    """The handler library's sources."""
    torch_dir: Path | None = None
    """Another release's torch package, in place of the pinned one."""
    aws_lambda_sources: Path | None = None
    """The source distribution that holds aws-lambda-cpp."""
    compiler_flags: tuple[str, ...] = ()
    aws_components: tuple[str, ...] = ()
    pack: bool = True
    """Whether libtorch is packed, as a zip needs."""


class StartJob(Frozen):
    """Start a finished function once."""

    function_zip: Path
    layer_zip: Path
    probe: str | None = None


class Result(Frozen):
    error: str | None = None
    report: LayerReport = LayerReport()


class Order(Frozen):
    """One run of the builder. It writes `result.json`, and any `artifact.zip`, beside the order."""

    job: LayerJob | FunctionJob | StartJob
