"""`torchcdk columns`"""

import argparse
import json
from importlib import import_module

from torchcdk.errors import TorchCdkError
from torchcdk.starter.sklearn_columns import columns_from_sklearn


def run(options: argparse.Namespace) -> None:
    with options.file.open("rb") as file:
        try:
            fitted = import_module("joblib").load(file)
        except Exception as error:  # A pickle can fail in any way.
            raise TorchCdkError(
                f"Cannot load {options.file}: {error!r}. This needs a file from joblib.dump or "
                "pickle.dump, and the scikit-learn that saved it."
            ) from None
    entries = (
        ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in one.items())
        for one in columns_from_sklearn(fitted)
    )
    print("input:", "  columns:", *(f"    - {{{entry}}}" for entry in entries), sep="\n")
