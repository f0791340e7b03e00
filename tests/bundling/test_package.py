import io
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest
import torch
from elftools.elf.elffile import ELFFile

from tests.lambda_src.handler.models import TABLE, Table, assert_scores
from tests.support.workshop import BUILDER
from torchcdk.bundling import BuilderOptions, BuildOptions, build_package, build_sources, sizes
from torchcdk.cache.store import cache_dir
from torchcdk.errors import BuildError
from torchcdk.sandbox import unzip
from torchcdk.sources.opening import load_spec


@pytest.fixture(scope="module")
def settings(workshop):
    return workshop.settings(TABLE, Table())


@pytest.fixture(scope="module")
def package(workshop, settings):
    return workshop.build_file(settings)


def test_resnet18_takes_at_most_three_quarters_of_the_limit(resnet18):
    assert resnet18.function.unzipped_bytes + resnet18.layer.unzipped_bytes <= 0.75 * 262_144_000


def test_lambda_can_read_every_file_and_run_the_bootstrap(resnet18):
    for artifact in (resnet18.layer, resnet18.function):
        with zipfile.ZipFile(artifact.path) as archive:
            modes = {member.filename: member.external_attr >> 16 for member in archive.infolist()}
        assert set(modes.values()) <= {0o100644, 0o100755}
    assert modes["bootstrap"] == modes["handler"] == 0o100755


def test_bundled_libraries_win_over_lambdas_and_name_no_folder_of_the_builder(resnet18):
    with zipfile.ZipFile(resnet18.function.path) as archive:
        names = ["bootstrap", "handler", *(n for n in archive.namelist() if n.startswith("lib/"))]
        for name in names:
            content = archive.read(name)
            tags = (
                ELFFile(io.BytesIO(content)).get_section_by_name(".dynamic").iter_tags("DT_RPATH")
            )
            assert [tag.rpath for tag in tags] in (["$ORIGIN"], ["$ORIGIN/lib"]), name
            assert os.fsencode(cache_dir()) not in content, name


def test_a_function_ships_only_what_it_uses_and_the_licences_of_that(resnet18, package):
    def contents(built):
        with zipfile.ZipFile(built.function.path) as archive:
            return " ".join(archive.namelist()), archive.read("THIRD_PARTY_NOTICES.txt").decode()

    names, notices = contents(resnet18)
    assert "libjpeg" in names
    assert not any(part in names for part in ("onnx", "aws", "curl", "pcre"))
    for words in ("libjpeg-turbo", "Independent JPEG Group", "simdjson", "libgomp", "torch-2.13"):
        assert words in notices
    assert not any("libjpeg" in text.split("torch-2.13")[0] for text in contents(package))


def test_another_folder_and_umask_give_the_same_keys_and_need_no_builder(
    package, settings, tmp_path, monkeypatch
):
    previous = os.umask(0o077)
    try:
        shutil.copytree(settings.parent, tmp_path / "else where", copy_function=shutil.copyfile)
        monkeypatch.setenv("CDK_DOCKER", "no-such-docker")
        again = build_package(
            load_spec(tmp_path / "else where" / settings.name),
            BuildOptions(builder=BuilderOptions(bundling="docker")),
        )
    finally:
        os.umask(previous)
    assert replace(again, spec=package.spec) == package


def test_new_weights_change_only_the_layer(workshop, package, capsys):
    retrained = workshop.build(TABLE, Table(seed=1))
    assert retrained.function == package.function
    assert retrained.layer.key != package.layer.key
    assert "Compiling" not in capsys.readouterr().err
    with workshop.start(retrained) as fn:
        assert_scores(fn.invoke({"row": [1, 2, 3]}).json(), Table(seed=1), [[1, 2, 3]])


def test_a_model_that_cannot_fit_is_refused_with_the_sizes_and_the_ways_out(
    workshop, settings, package, monkeypatch
):
    total = package.function.unzipped_bytes + package.layer.unzipped_bytes
    monkeypatch.setattr(sizes, "ZIP_LIMIT_BYTES", total)
    with pytest.raises(BuildError) as raised:
        workshop.build_file(settings)
    for words in (f"{total:,}", "engine: onnxruntime", "quantize: int8", 'package="image"'):
        assert words in str(raised.value)


@pytest.mark.slow
def test_a_big_model_is_refused_as_a_zip(workshop):
    with pytest.raises(BuildError, match="does not fit on Lambda"):
        workshop.build(
            TABLE, torch.nn.Sequential(torch.nn.Linear(3, 6000), torch.nn.Linear(6000, 6000))
        )


def test_a_function_that_cannot_start_is_refused_at_the_build(workshop, settings, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include "torchcdk.h"
        int main() {
          return torchcdk::run([]() -> std::unique_ptr<torchcdk::Handler> {
            throw std::runtime_error("no table of rates");
          });
        }
    """)
    with pytest.raises(BuildError, match=r"cannot start\. no table of rates"):
        workshop.build_file(settings, handler_dir=tmp_path)


def test_a_compile_error_names_the_users_file_and_line(tmp_path):
    (tmp_path / "my main.cpp").write_text("int main() {\n  return nothing;\n}\n")
    with pytest.raises(
        BuildError, match=r"(?m)^my main.cpp:2:10: error: .nothing. was not declared"
    ):
        build_sources(tmp_path, BUILDER)


def test_an_aws_component_that_is_not_prebuilt_is_named(tmp_path):
    (tmp_path / "main.cpp").write_text("#include <aws/dynamodb/DynamoDBClient.h>\n")
    with pytest.raises(BuildError, match=r"aws/dynamodb, which is not prebuilt.* s3,"):
        build_sources(tmp_path, BUILDER)


def test_a_build_that_is_killed_while_compiling_can_be_run_again(tmp_path):
    (tmp_path / "main.cpp").write_text(f"// {tmp_path}\nint main() {{ return 42; }}\n")
    command = [sys.executable, "-m", "torchcdk", "build", tmp_path, "--bundling", BUILDER.bundling]
    command += ["--destination", tmp_path / "out.zip"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as first:
        assert any(b"Compiling" in line for line in first.stderr)
        os.killpg(first.pid, signal.SIGKILL)
    assert not (tmp_path / "out.zip").exists()
    subprocess.run(command, check=True)
    unzip(tmp_path / "out.zip", tmp_path / "out")
    assert subprocess.run([tmp_path / "out" / "bootstrap"]).returncode == 42
