"""`torchcdk columns`"""

import argparse
import json
from importlib import import_module

from torchcdk.cli.options import Subparsers, add_command, add_path
from torchcdk.errors import TorchCdkError


def register(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers, "columns", "print a table's `input` from fitted scikit-learn preprocessing"
    )
    add_path(
        parser,
        "file",
        metavar="FILE",
        help="a ColumnTransformer or Pipeline, saved by joblib or pickle; loading it runs its code",
    )


def run(options: argparse.Namespace) -> None:
    from torchcdk.starter.sklearn_columns import columns_from_sklearn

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
