"""The tests that `init` writes, run on a function that other tests have built."""

import runpy
import sys
from types import SimpleNamespace

import pytest
import torch

from tests.tasks.customers import build, customers, fitted_pipeline
from torchcdk.cli import main
from torchcdk.starter.new_app import EXAMPLE, SETTINGS


@pytest.fixture
def tests_of(monkeypatch):
    def load(app, settings):
        monkeypatch.setitem(sys.modules, "stacks.model_stack", SimpleNamespace(SETTINGS=settings))
        return runpy.run_path(str(app / "tests" / "test_function.py"))

    return load


def test_they_pass_for_a_table_and_fail_for_one_bad_row(workshop, tmp_path, tests_of):
    package, app = build(workshop, fitted_pipeline()), tmp_path / "app"
    assert main(["init", str(app)]) == 0
    tests = tests_of(app, package.spec.path)
    with workshop.start(package) as function:
        for name in filter(lambda name: name.startswith("test_"), tests):
            tests[name](function)

        row = customers(1).to_json(orient="records", lines=True)
        for bad, cause in (('{"id": "1"}', "item 2: InvalidInput"), ("{", "item 2: InvalidJSON")):
            (package.spec.path.parent / "rows.jsonl").write_text(row + bad)
            settings = package.spec.path.with_name("bad.yaml")
            settings.write_text(package.spec.path.read_text().replace("some.csv", "rows.jsonl"))
            with pytest.raises(AssertionError, match=cause):
                tests_of(app, settings)["test_answers_the_examples"](function)


def test_only_the_example_that_init_guessed_is_excused(tmp_path, tests_of):
    torch.jit.script(torch.nn.Conv1d(2, 4, 3)).save(tmp_path / "net.pt")
    app = tmp_path / "app"
    assert main(["init", str(app), "--source", str(tmp_path / "net.pt")]) == 0

    def is_excused():
        (mark,) = tests_of(app, app / SETTINGS)["test_answers_the_examples"].pytestmark
        return mark.args[0]

    assert is_excused()
    (app / EXAMPLE).write_text('{"data": [[[1, 2, 3], [4, 5, 6]]]}')
    assert not is_excused()
