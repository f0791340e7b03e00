"""A table of customers, scikit-learn's preprocessing of it, and a model behind that."""

import json

import numpy as np
import pandas as pd
import torch
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler

from torchcdk import columns_from_sklearn

LABELS = ["stays", "leaves, soon", "=pauses"]


def customers(count, seed=0):
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"{n:03}" for n in range(count)],
            "Age": draw.integers(18, 90, count),
            "income": draw.normal(52_000, 9000, count).round(2),
            "region": draw.choice(["NA", "München", "a;b", "EU"], count),
            "floor": draw.choice([1.0, 2.0, 3.0], count),
            "member": draw.choice([True, False], count),
            "size": draw.choice(["S", "M", "L"], count),
        }
    )
    for column in ("income", "floor", "size"):
        table.loc[draw.random(count) < 0.2, column] = None
    return table


def fitted_pipeline():
    def filled(step, strategy):
        return make_pipeline(SimpleImputer(strategy=strategy), step)

    steps = ColumnTransformer(
        [
            ("income", filled(StandardScaler(), "median"), ["income"]),
            ("age", MinMaxScaler((-1, 1)), [1]),
            ("kinds", OneHotEncoder(handle_unknown="ignore"), ["region", "floor"]),
            ("flag", OneHotEncoder(drop="if_binary"), ["member"]),
            ("rank", filled(OrdinalEncoder(), "most_frequent"), ["size"]),
        ]
    )
    table = customers(60, seed=1)
    return make_pipeline(steps, LogisticRegression()).fit(table, table["Age"] % 3)


def build(workshop, pipeline):
    weights = pipeline[-1].coef_
    model = torch.nn.Linear(*weights.shape[::-1])
    model.load_state_dict(
        {"weight": torch.tensor(weights), "bias": torch.tensor(pipeline[-1].intercept_)}
    )
    keys = f"""
        handler: table_classifier
        engine: onnxruntime
        labels: labels.json
        keep: [id]
        examples: some.csv
        input: {json.dumps({"columns": columns_from_sklearn(pipeline)})}
    """
    some = "Customers\n" + customers(5).to_csv(sep=";", decimal=",")
    files = {"labels.json": json.dumps(LABELS), "some.csv": some}
    return workshop.build(keys, model, files, s3_client=True)


def probabilities(replies):
    by_index = (sorted(one["classes"], key=lambda scored: scored["index"]) for one in replies)
    return np.array([[scored["probability"] for scored in row] for row in by_index])
