"""An upgrade replaces nobody's role, log group, queue or bucket."""

from pathlib import Path

from tests.constructs.released_ids import logical_ids


def test_every_released_construct_keeps_its_path_and_its_logical_id():
    released = set(Path(__file__).with_name("released_ids.txt").read_text().splitlines())
    assert any(line.startswith("Online/ChurnRole/Resource ") for line in released)
    assert sorted(released - set(logical_ids())) == []
