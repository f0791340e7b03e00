"""The compiler tells what hand-written sources need. Their text does not."""

import os
from pathlib import Path

import pytest

from tests.support.skips import need
from tests.support.workshop import BUILDER
from torchcdk.bundling import build_sources
from torchcdk.bundling.toolchain.launcher import Builder

HIDDEN = """
// libtorch_engine, s3_store and torchcdk::run are only mentioned.
#if 0
#include <aws/dynamodb/DynamoDBClient.h>
#include <torch/script.h>
#endif
#include "engines/engine.h"
#define ENGINE(name) torchcdk::name##_engine
int main(int count, char**) { return count > 1 && ENGINE(onnxruntime)({}, {}); }
"""


def test_what_is_used_is_linked_and_what_is_mentioned_is_not(tmp_path):
    (tmp_path / "main.cpp").write_text(HIDDEN)
    assert build_sources(tmp_path, BUILDER).linked == ("torchcdk_onnxruntime",)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_object_of_an_earlier_build_is_compiled_again(tmp_path, kept):
    need(BUILDER.bundling == "local", "this damages the builder's files on this machine")
    (tmp_path / "left_over.c").write_text("int answer(void) { return 0; }")
    main = f'// {tmp_path}\nextern "C" int answer();\nint main() {{ return answer(); }}\n'
    (tmp_path / "main.cpp").write_text(main + f"// {tmp_path.stat().st_mtime_ns}")
    first = build_sources(tmp_path, BUILDER)

    work = Path(Builder(BUILDER).prefix).parent / "work"
    [file] = work.glob("cmake-pinned/build/**/function_objects.dir/**/left_over.c.o")
    times, content = file.stat(), file.read_bytes()
    file.write_bytes(content[: int(len(content) * kept)])
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    (tmp_path / "main.cpp").write_text(main + f"// again {times.st_mtime_ns}")
    assert build_sources(tmp_path, BUILDER).unzipped_bytes == first.unzipped_bytes
    assert file.read_bytes() == content
