"""The command line, and the commands that compile nothing."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from torchcdk import bundling
from torchcdk.cli import main
from torchcdk.cli.commands import COMMANDS
from torchcdk.cli.parser import parse
from torchcdk.cli.sources import load_arguments
from torchcdk.sources.opening import load_spec


def test_help_lists_every_command_and_imports_nothing_heavy(torchcdk):
    text = torchcdk("--help").stdout
    assert all(re.search(rf"^ +{name}\b", text, re.MULTILINE) for name in COMMANDS)
    code = "import sys, torchcdk.cli.parser as p; p.make_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "aws_cdk", "boto3", "pydantic"} & set(loaded)


def test_version(torchcdk):
    assert torchcdk("--version").stdout.startswith("torchcdk ")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_a_commands_flags(torchcdk):
    script = torchcdk("--print-completion", "bash").stdout
    script += """
        COMP_WORDS=(torchcdk layer --dir); COMP_CWORD=2
        _shtab_torchcdk; echo "${COMPREPLY[@]}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == ["--directory"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "COMMAND"),
        (["package", "s.yaml"], 2, "--destination"),
        (["package", "s.yaml", "--destination", "out"], 1, "s.yaml: cannot be read"),
        (["invoke", "s.yaml"], 2, "at least one INPUT"),
        (["invoke", "s.yaml", "a.png", "--sorce", "m.pt"], 2, "--sorce"),
        (["invoke", "--function", "f", "--source", "m.pt", "a.png"], 2, "drop --source"),
        (["invoke", "s.yaml", "--function", "f", "a.png"], 2, "drop s.yaml"),
        (["settings", "--destination", "."], 1, "is a folder"),
        (["template", "--yaml", "s.yaml"], 1, "s.yaml: cannot be read"),
        (["build", "absent"], 1, "absent is not a folder"),
        (["build", "."], 1, "no C or C++ file"),
        (["build", ".", "--compilation", "-D'A"], 2, "cannot split"),
        (["build", ".", "--pytorch-version", "4ff3872"], 2, "no release"),
        (["layer", "absent.ptc"], 1, "no file absent.ptc"),
        (["layer", "m.ptc", "--directory", "../up"], 2, "within /opt"),
        (["layer", "m.ptc", "--compression", "zstd"], 2, "DEFLATED"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistake_gets_its_cause_and_writes_nothing(torchcdk, tmp_path, arguments, status, cause):
    done = torchcdk(*arguments, status=status)
    assert cause in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("command", "name"), [("settings", "torchlambda.yaml"), ("template", "torchlambda/main.cpp")]
)
def test_an_edited_file_is_kept_as_a_backup(tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    assert main([command]) == 0
    written = Path(name).read_text()
    Path(name).write_text("edited")
    assert main([command]) == main([command]) == 0
    assert (Path(name).read_text(), Path(f"{name}.bak").read_text()) == (written, "edited")
    assert capsys.readouterr().err.count(".bak") == 1


def test_ctrl_c_leaves_the_old_file_whole(tmp_path, monkeypatch, capsys):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", interrupted)
    Path("model.ptc").write_text("weights")
    Path("model.zip").write_text("old")
    assert main(["layer", "model.ptc"]) == 130
    assert "interrupted" in capsys.readouterr().err
    assert {file.read_text() for file in tmp_path.iterdir()} == {"weights", "old"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("name", "before", "status", "left"),
    [
        ("SIGTERM", "SIG_DFL", 130, ["model.ptc"]),
        ("SIGHUP", "SIG_DFL", 130, ["model.ptc"]),
        ("SIGHUP", "SIG_IGN", 0, ["model.ptc", "model.zip"]),
    ],
)
def test_a_signal_to_stop_cleans_up_too(tmp_path, monkeypatch, name, before, status, left):
    stop, handler = signal.Signals[name], signal.Handlers[before]

    def stopped(*_):
        assert signal.getsignal(stop) is not signal.SIG_DFL
        signal.raise_signal(stop)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", stopped)
    Path("model.ptc").write_text("weights")
    original = signal.signal(stop, handler)
    try:
        assert main(["layer", "model.ptc"]) == status
    finally:
        assert signal.signal(stop, original) is handler
    assert sorted(file.name for file in tmp_path.iterdir()) == left


def test_settings_has_torchlambdas_values(torchcdk, shared_data):
    torchcdk("settings")
    ours = load_spec(Path("torchlambda.yaml"))
    theirs = load_spec(shared_data / "torchlambda" / "current.yaml")
    assert ours.model_dump(exclude={"path"}) == theirs.model_dump(exclude={"path"})


def test_settings_and_schema_go_where_they_are_told(torchcdk):
    assert torchcdk("--silent", "settings", "--destination", "new/s.yaml").stderr == ""
    assert load_spec(Path("new/s.yaml")).inputs[0].shape == (1, 3, "width", "height")
    assert torchcdk("settings", "--schema", "--silent").stderr == ""
    assert "handler" in json.loads(Path("torchcdk.schema.json").read_text())["properties"]


def test_scheme_is_template(torchcdk):
    torchcdk("template")
    torchcdk("scheme", "--destination", "older")
    text = Path("torchlambda/main.cpp").read_text()
    assert text == Path("older/main.cpp").read_text()
    [model] = json.loads(Path("torchlambda/assets/plan.json").read_text())["models"]
    assert (model["inputs"][0]["shape"], model["outputs"][0]["name"]) == ([1, 3, 64, 64], "label")
    assert len(text.splitlines()) < 70
    assert re.findall(r"^#.*", text, re.MULTILINE) == ['#include "torchcdk.h"']


def test_template_takes_any_model_path_and_writes_the_labels(torchcdk):
    Path("l.txt").write_text("cat\ndog\n")
    Path("s.yaml").write_text("handler: image_classifier\nlabels: l.txt\nmodel: /mnt/m.pt")
    torchcdk("template", "--yaml", "s.yaml")
    assert '"/mnt/m.pt"' in Path("torchlambda/assets/plan.json").read_text()
    assert json.loads(Path("torchlambda/assets/labels.json").read_text()) == ["cat", "dog"]


@pytest.mark.parametrize("line", ["engine: onnxruntime", "model_file: s.yaml", "source: w.bin"])
def test_template_points_to_package_for_a_model_that_needs_converting(torchcdk, line):
    Path("w.bin").write_bytes(b'\x08\0\0\0\0\0\0\0{"a":{}}')
    Path("s.yaml").write_text(f"handler: image_classifier\n{line}")
    assert "torchcdk package" in torchcdk("template", "--yaml", "s.yaml", status=1).stderr
    assert not Path("torchlambda").exists()
    torchcdk("template", "--yaml", "s.yaml", "--custom")
    assert Path("torchlambda/main.cpp").is_file()


def test_template_does_not_give_imagenets_steps_to_a_classifier_that_has_its_own(torchcdk):
    with zipfile.ZipFile("m.pt", "w") as model:
        for name in ("data.pkl", "constants.pkl", "code/model.py"):
            model.writestr(f"m/{name}", "")
        model.writestr("m/extra/config.txt", '{"task": "classify", "imgsz": [8, 8]}')
    Path("s.yaml").write_text("handler: image_classifier\nsource: m.pt")
    assert "fitted to the model" in torchcdk("template", "--yaml", "s.yaml", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "name", "method", "warned"),
    [
        ("", "m.ptc", zipfile.ZIP_STORED, False),
        ("--directory /a/b/ --compression deflated", "a/b/m.ptc", zipfile.ZIP_DEFLATED, False),
        ("--compression Bzip2 --compression-level 9", "m.ptc", zipfile.ZIP_BZIP2, True),
        ("--compression LZMA", "m.ptc", zipfile.ZIP_LZMA, True),
    ],
)
def test_layer(torchcdk, tmp_path, flags, name, method, warned):
    model = tmp_path / "m.ptc"
    model.write_bytes(b"weights" * 100)
    model.chmod(0o600)
    messages = torchcdk("layer", model, *flags.split()).stderr
    assert ("not known to unpack" in messages) == warned
    with zipfile.ZipFile("model.zip") as layer:
        (entry,) = layer.infolist()
        assert (entry.filename, entry.compress_type) == (name, method)
        assert entry.external_attr >> 16 & 0o777 == 0o644
        assert layer.read(entry) == model.read_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"PK\x03\x04cut", "cut short"), (b"version https://git-lfs", "lfs pull")],
)
def test_layer_refuses_a_file_that_no_handler_could_load(tmp_path, capsys, content, cause):
    (tmp_path / "m.ptc").write_bytes(content)
    assert main(["layer", str(tmp_path / "m.ptc"), "--destination", str(tmp_path / "m.zip")]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "m.zip").exists()


def test_layer_never_overwrites_the_model(torchcdk):
    Path("model.zip").write_text("weights")
    assert "overwritten" in torchcdk("layer", "model.zip", status=1).stderr
    assert Path("model.zip").read_text() == "weights"


def test_every_flag_of_build_is_passed_on_or_warned_of(monkeypatch, capsys):
    prepared = []
    monkeypatch.setattr("torchcdk.cli.build.prepare_builder", prepared.append)
    flags = [
        *("--docker", "--debug ", "--docker-build", "--no-cache", "--docker-run", "-e 'A=b c'"),
        *("--image", "debian:12", "--pytorch-version", "v2.12", "--no-run"),
        *("--pytorch", "USE_NUMPY=ON", "A=B", "--aws", "CPP_STANDARD=11", "--operations", "o.yaml"),
    ]
    assert main(["build", "source", *flags]) == 0
    assert prepared == [
        bundling.BuilderOptions(
            base_image="debian:12",
            docker_flags=("--debug",),
            docker_build_flags=("--no-cache",),
            docker_run_flags=("-e", "A=b c"),
            torch_version="2.12.0",
        )
    ]
    warnings = capsys.readouterr().err
    assert warnings.count("prebuilt libraries are used") == 3
    assert "Only the pinned release is tested" in warnings


def test_invokes_inputs_may_stand_around_its_options():
    options = parse(["invoke", "s.yaml", "a.png", "--source", "m.pt", "b.png", "-"])
    assert (options.inputs, options.source) == (["s.yaml", "a.png", "b.png", "-"], "m.pt")


@pytest.mark.parametrize("prefix", ["s3://inputs", "s3://inputs/march/"])
def test_csv_results_of_a_prefix_are_refused_before_a_job_starts(monkeypatch, capsys, prefix):
    monkeypatch.setattr("boto3.Session", None)
    with pytest.raises(SystemExit, match="2"):
        main(["bulk", "arn:aws:states:eu-west-1:0:stateMachine:Jobs", prefix, "--csv"])
    assert "is a prefix" in capsys.readouterr().err


@pytest.mark.parametrize("source", [None, "other.pt"])
def test_settings_may_come_through_a_pipe(source):
    reader, writer = os.pipe()
    with os.fdopen(reader):
        os.write(writer, b"handler: image_classifier\nsource: net.pt")
        os.close(writer)
        [loaded] = load_arguments(f"/dev/fd/{reader}", source).models
        assert loaded.source.name == (source or "net.pt")
