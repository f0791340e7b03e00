"""A name means one thing."""

import ast
from collections import defaultdict

from tests.support.workshop import ROOT


def test_no_two_classes_share_a_public_name():
    homes = defaultdict(list)
    for file in (ROOT / "torchcdk").rglob("*.py"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(file)
    assert not {name: files for name, files in homes.items() if files[1:]}
