"""The manual's sessions print what it shows.

In a `console` block, a line that starts with `$` is a command, and the lines below it are its
output. Spacing is free, `...` stands for any text, and a line that starts with `torchcdk:` is one
of those on stderr. A block that calls port 8080 gets the last `torchcdk serve` above it.
"""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import pytest

from tests.support.skips import need
from tests.support.workshop import BUILDER, ROOT
from tools.demo import photo

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ADDRESS = "http://127.0.0.1:8080"
BIG_MODEL = re.compile(r"hf://|model_build/(?!resnet18|churn)")
FRACTION = r"-?\d+(?:\.\d+)?e-?\d+|-?\d+\.\d+"


def sessions(language):
    for page in PAGES:
        text = page.read_text("utf-8")
        for number, block in enumerate(
            re.finditer(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
        ):
            servers = re.findall(r"^torchcdk serve .*", text[: block.start()], re.M)
            server = servers[-1] if ADDRESS in block[1] else ""
            marks = [pytest.mark.slow] if BIG_MODEL.search(server + block[1]) else []
            yield pytest.param(server, block[1], id=f"{page.stem}-{number}", marks=marks)


def shows(shown, printed):
    pattern, numbers = "", []
    for part in re.split(rf"(\.\.\.|(?<![\w.])(?:{FRACTION})(?![\w.]))", shown):
        if re.fullmatch(FRACTION, part):
            numbers.append(float(part))
            pattern += rf"({FRACTION}|-?\d+)"
        else:
            pattern += ".*?" if part == "..." else re.escape("".join(part.split()))
    found = re.fullmatch(pattern, "".join(printed.split()))
    return bool(found) and [*map(float, found.groups())] == pytest.approx(numbers, 0.01, 0.002)


def arguments(command):
    program, *rest = shlex.split(command.replace("\\\n", ""))
    if program != "torchcdk":
        need(shutil.which(program), f"needs {program}")
        return [program, *rest]
    builds = rest[0] in ("invoke", "serve", "package")
    return [sys.executable, "-m", "torchcdk", *rest, *["--bundling", BUILDER.bundling] * builds]


@contextmanager
def serving(command):
    """Gives the address."""
    line = [*arguments(command), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture
def session(server, block, request, tmp_path, monkeypatch):
    """The block, in a folder that has the manual's files, with its server running."""
    (tmp_path / "model_build").symlink_to(ROOT / "model_build")
    shutil.copy(photo(), tmp_path / "cat.png")
    if "dogs.jpg" in block:
        shutil.copy(request.getfixturevalue("shared_data") / "mms/3dogs.jpg", tmp_path / "dogs.jpg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(server) if server else nullcontext(ADDRESS) as address:
        yield block.replace(ADDRESS, address)


@pytest.mark.parametrize(("server", "block"), list(sessions("console")))
def test_a_command_prints_what_is_shown(session):
    for command, output in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        result = subprocess.run(arguments(command), capture_output=True, text=True)
        notes = re.findall(r"^torchcdk: .*", output, re.M)
        reply = re.sub(r"(?m)^torchcdk: .*", "", output)
        assert shows(reply, result.stdout), f"{command}\n{result.stderr}{result.stdout}"
        assert result.returncode == ("errorType" in reply or '"error"' in reply), result.stderr
        for note in notes:
            assert any(shows(note, line) for line in result.stderr.splitlines()), result.stderr


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return shows(want, got)


@pytest.mark.parametrize(("server", "block"), list(sessions("pycon")))
def test_python_prints_what_is_shown(session):
    examples = doctest.DocTestParser().get_doctest(session, {}, "the manual", None, 0)
    assert not doctest.DocTestRunner(Checker(), verbose=False).run(examples).failed


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ('{"index":1,"score":0.7504,"box":[1,2]}', True),
        ('{"index":1,"score":0.8,"box":[1,2]}', False),
        ('{"index":2,"score":0.75,"box":[1,2]}', False),
        ('{"index":1,"score":0.75}', False),
    ],
)
def test_only_spacing_gaps_and_last_digits_may_differ(printed, agrees):
    assert shows('{"index": 1,\n "score": 0.75, "box": [...]}', printed) == agrees
