"""`examples` as a folder or a pattern."""

import pytest

from torchcdk.errors import SettingsError
from torchcdk.sources.opening import load_spec

FILES = ["b.JPG", "a [1].jpg", "cats/c.jpg", ".DS_Store", "Thumbs.db", ".git/x"]


def examples(folder, value):
    for name in FILES:
        (folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "photos" / name).touch()
    (folder / "empty").mkdir()
    (folder / "s.yaml").write_text(f"handler: image_classifier\nexamples: {value}")
    return [file.name for file in load_spec(folder / "s.yaml").examples]


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ("photos", ["a [1].jpg", "b.JPG", "c.jpg"]),
        ("photos\\cats\\", ["c.jpg"]),
        ("photos/*.jpg", ["a [1].jpg"]),
        ("photos/**/*.jpg", ["a [1].jpg", "c.jpg"]),
        ("['photos/a [1].jpg', 'photos/b.*']", ["a [1].jpg", "b.JPG"]),
    ],
)
def test_the_files_in_their_order(tmp_path, value, names):
    assert examples(tmp_path, value) == names


@pytest.mark.parametrize(
    ("value", "cause"), [("empty", "holds no file"), ("photos/*.png", "matches no file")]
)
def test_none_is_a_mistake(tmp_path, value, cause):
    with pytest.raises(SettingsError, match=cause):
        examples(tmp_path, value)
