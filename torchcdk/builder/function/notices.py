"""The licence texts of all that a function bundles."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from torchcdk.builder.toolchain import PREFIX


def notices(files: Iterable[Path], torch_dir: Path, others: dict[str, list[Path]]) -> str:
    """`files` are the libraries and headers that went in; `others` maps a title to its texts."""
    used = set(files)
    sections = dict(_conda_packages(used)) | others
    if any(file.is_relative_to(torch_dir) for file in used):
        [info] = torch_dir.parent.glob("torch-*.dist-info")
        texts = [*info.glob("LICENSE*"), *info.glob("NOTICE*"), *_files_under(info / "licenses")]
        sections[f"{info.stem}, with the libraries built into it"] = texts
        # The wheel's libgomp is GCC's, under the same terms as the toolchain's.
        sections |= _conda_packages({PREFIX / "lib" / "libgomp.so.1.0.0"})
    return _text(
        "This function was built by torchcdk (MIT-0), and includes the software below.", sections
    )


def package_notices(holder: str, *files: Path) -> str:
    return _text(f"This {holder} includes the software below.", dict(_conda_packages({*files})))


def _text(opening: str, sections: dict[str, list[Path]]) -> str:
    parts = [opening]
    for title, texts in sorted(sections.items()):
        parts.append(f"{'=' * 80}\n{title}\n{'=' * 80}")
        parts += [text.read_text(errors="replace").strip() for text in texts]
    return "\n\n".join(parts) + "\n"


def _conda_packages(used: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    resolved = (file.resolve() for file in used)
    prefix = PREFIX.resolve()
    names = {str(file.relative_to(prefix)) for file in resolved if file.is_relative_to(prefix)}
    for record in (PREFIX / "conda-meta").glob("*.json"):
        text = record.read_text()
        if not any(f'"{name}"' in text for name in names):
            continue
        package = json.loads(text)
        texts = _files_under(Path(package["extracted_package_dir"]) / "info" / "licenses")
        texts = texts or [PREFIX / f for f in package["files"] if f.startswith("share/licenses/")]
        yield f"{package['name']} {package['version']} ({package['license']})", texts


def _files_under(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file())
