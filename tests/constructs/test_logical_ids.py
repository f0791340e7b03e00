"""An upgrade replaces nobody's role, log group, queue or bucket."""

from pathlib import Path

from tests.constructs.logical_ids import logical_ids


def test_every_deployed_construct_keeps_its_path_and_its_logical_id():
    deployed = set(Path(__file__).with_name("logical_ids.txt").read_text().splitlines())
    assert any(line.startswith("Online/ChurnRole/Resource ") for line in deployed)
    assert sorted(deployed - set(logical_ids())) == []
