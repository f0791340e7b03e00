"""Which libraries hand-written sources name. A function links those and no others."""

import re
from pathlib import Path

from torchcdk.builder.job import CODE_SUFFIXES
from torchcdk.builder.toolchain import PREFIX
from torchcdk.errors import BuildError

_MARKS = {
    r'#\s*include\s*"tasks/': "torchcdk_tasks",
    r"\blibtorch_engine\b|engines/libtorch/": "torchcdk_libtorch",
    r"\bonnxruntime_engine\b": "torchcdk_onnxruntime",
    r"image_decoder\b|tasks/": "torchcdk_image",
    r"(text_decoder|load_tokenizer)\b|tasks/": "torchcdk_text",
    r"\bs3_store\b": "torchcdk_s3",
    r"\btorchcdk\b": "torchcdk_handler",
    r'#\s*include\s*[<"](torch|ATen|c10)/': "torch_libraries",
    r'#\s*include\s*[<"]aws/(lambda-runtime|logging)/': "aws_lambda_runtime",
}
_AWS_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]aws/([\w-]+)/', re.MULTILINE)


def libraries_for(sources: Path, components: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Gives the CMake targets and libraries to link, and warnings."""
    text = "\n".join(
        file.read_text(errors="replace")
        for file in sources.rglob("*")
        if file.suffix in CODE_SUFFIXES and file.is_file()
    )
    libraries = [library for mark, library in _MARKS.items() if re.search(mark, text)]

    prebuilt = {
        file.stem.removeprefix("libaws-cpp-sdk-")
        for file in (PREFIX / "lib").glob("libaws-cpp-sdk-*.so")
    }
    choices = f"The prebuilt aws-sdk-cpp has: {', '.join(sorted(prebuilt))}."
    included = set(_AWS_INCLUDE.findall(text)) - {"lambda-runtime", "logging"}
    for name in sorted(included):
        if not any((root / "aws" / name).is_dir() for root in _include_roots(sources)):
            raise BuildError(
                f"The sources include aws/{name}, which is not prebuilt. {choices} Put that "
                "component's `include/aws` and `source` folders among your sources to compile it."
            )
    if wanted := prebuilt & {*included, *components}:
        libraries += [f"aws-cpp-sdk-{name}" for name in sorted(wanted | {"core"})]
        libraries += ["aws-crt-cpp", "aws-c-common"]
    absent = sorted(set(components) - prebuilt - included)
    return libraries, [f"The AWS component {name} is left out. {choices}" for name in absent]


def _include_roots(sources: Path) -> tuple[Path, ...]:
    return PREFIX / "include", sources, sources / "include"
