"""The files of handlers/ as one program, since each would cost a compile of its own."""

import re
import shutil
from pathlib import Path

from tests.support.workshop import BUILDER
from torchcdk.bundling import build_sources
from torchcdk.local import start_zips

HANDLERS = Path(__file__).with_name("handlers")
NAMES = sorted({file.stem for file in HANDLERS.glob("*.cpp")} - {"example"})


class HandlersInOne:
    """Each file is included as it is, in a namespace. A variable names the `main` to run."""

    def __init__(self, folder):
        includes, parts, calls = {"#include <cstdlib>"}, [], []
        for number, name in enumerate(NAMES):
            file = Path(shutil.copy(HANDLERS / f"{name}.cpp", folder / f"{name}.inc"))
            includes |= set(re.findall(r"(?m)^#include .*", file.read_text()))
            parts.append(f'namespace file{number} {{\n#include "{file.name}"\n}}')
            calls.append(f'if (name == "{name}") return file{number}::main();')
        main = ['int main() { const std::string name = std::getenv("RELEASED");', *calls, "}"]
        (folder / "main.cpp").write_text("\n".join([*sorted(includes), *parts, *main]))
        self._program = build_sources(folder, BUILDER)

    def start(self, name, package, assets=None):
        parts = *self._program.parts, assets or package.function.parts[-1]
        return start_zips(parts, package.layer.path, {"RELEASED": name})
