"""`torchcdk columns`"""

import argparse
from importlib import import_module

from torchcdk.errors import TorchCdkError
from torchcdk.sources.estimator import Estimator
from torchcdk.starter.estimator import input_lines
from torchcdk.starter.sklearn_columns import columns_from_sklearn


def run(options: argparse.Namespace) -> None:
    if estimator := Estimator.of(options.file):
        print(*input_lines(estimator.input_keys()), sep="\n")
        return
    with options.file.open("rb") as file:
        try:
            fitted = import_module("joblib").load(file)
        except Exception as error:  # A pickle can fail in any way.
            raise TorchCdkError(
                f"Cannot load {options.file}: {error!r}. This needs a file from joblib.dump or "
                "pickle.dump, and the library that saved it; or an ONNX file from scikit-learn, "
                "XGBoost or LightGBM."
            ) from None
    print(*input_lines([{"columns": columns_from_sklearn(fitted)}]), sep="\n")
