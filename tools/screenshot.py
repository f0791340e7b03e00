"""Makes the README's picture of `serve`: `make screenshot`."""

from pathlib import Path

from matplotlib import cbook

from tools.browser import chromium, served
from torchcdk.bundling import build_package
from torchcdk.sources.opening import load_spec

ROOT = Path(__file__).parents[1]


def main() -> None:
    package = build_package(load_spec(ROOT / "model_build/detector/torchlambda.yaml"))
    photo = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)  # the US Navy's, and public
    with served(package) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 900, "height": 560})
        page.goto(address)
        page.set_input_files("input[type=file]", photo)
        page.wait_for_selector(".box")
        page.screenshot(path=ROOT / "docs/serve.jpg", quality=80, full_page=True)


if __name__ == "__main__":
    main()
