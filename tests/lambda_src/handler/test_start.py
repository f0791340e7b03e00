"""Starting with damaged files ends in a right answer or a clear error."""

import json

import pytest

from tests.lambda_src.handler.models import Table, assert_scores
from torchcdk.errors import FunctionDied
from torchcdk.runtime_api import FunctionProcess
from torchcdk.sandbox import unzip


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def set_newer_version(manifest):
    manifest.write_text(json.dumps({"version": 99}))


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("model.ptc", lambda file: file.unlink(), "model.ptc is missing"),
        ("model.ptc", flip_a_bit, "model.ptc is damaged"),
        ("model.ptc.json", lambda file: file.write_text("{"), "manifest .* is damaged"),
        ("model.ptc.json", set_newer_version, "newer torchcdk"),
    ],
)
def test_a_damaged_layer_is_named(workshop, table, tmp_path, name, damage, words):
    unzip(table.layer.path, tmp_path)
    damage(tmp_path / name)
    with (
        workshop.start(table, {"TORCHCDK_LAYER_DIR": str(tmp_path)}) as fn,
        pytest.raises(FunctionDied, match=words),
    ):
        fn.wait_until_ready()


@pytest.mark.usefixtures("own_files")
def test_libtorch_is_unpacked_once_and_again_after_a_half_finished_unpack(workshop, libtorch_table):
    with workshop.start(libtorch_table) as first:
        first.wait_until_ready()
        [library] = first.tmp_dir.glob("torchcdk-*/libtorch_cpu.so")

        def restart():
            env = {"TMPDIR": str(first.tmp_dir), "TORCHCDK_LAYER_DIR": str(first.layer_dir)}
            with FunctionProcess([str(first.task_dir / "bootstrap")], env) as again:
                assert_scores(again.invoke({"row": [1, 2, 3]}).json(), Table(), [[1, 2, 3]])

        unpacked = library.stat()
        restart()
        assert library.stat().st_mtime_ns == unpacked.st_mtime_ns

        library.unlink()
        library.write_bytes(b"cut short")
        library.with_name("libtorch_cpu.so.partial").write_bytes(b"half written")
        restart()
        assert [file.stat().st_size for file in library.parent.iterdir()] == [unpacked.st_size]

        library.unlink()
        [packed] = first.task_dir.glob("packed/*/*.lz4")
        with packed.open("r+b") as file:
            file.truncate(packed.stat().st_size // 2)
        with pytest.raises(FunctionDied, match="is damaged"):
            restart()
        assert not list(library.parent.iterdir())
