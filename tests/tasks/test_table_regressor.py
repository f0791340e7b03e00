"""A price model with numbers and embedded categories, and the settings' mistakes."""

import pytest
import torch
from torch import nn

from tests.lambda_src.events.http.service import Service
from torchcdk.errors import SettingsError
from torchcdk.sources.opening import load_spec

SETTINGS = """
    handler: table_regressor
    keep: [sku, area]
    return: [{operations: exp}]
    input:
      - name: city
        type: long
        shape: [-1]
        columns: [{name: city, categories: [Oslo, Rome, 75], encode: index, fill: Rome}]
      - name: numbers
        columns: [{name: area, mean: 80, stddev: 20}, {name: rooms, fill: 2}]
"""


class Prices(nn.Module):
    def __init__(self):
        super().__init__()
        self.cities, self.head = nn.Embedding(3, 2), nn.Linear(4, 2)

    def forward(self, numbers, city):
        return self.head(torch.cat([numbers, self.cities(city)], 1))


def test_each_input_takes_its_own_columns(workshop):
    model = Prices()
    expected = model(torch.tensor([[1.0, 3], [-0.5, 2]]), torch.tensor([2, 1])).exp().tolist()
    package = workshop.build(SETTINGS, model)
    with Service.running(lambda: workshop.start(package)) as service:
        reply = service.client.post("/", json={"rooms": 3, "area": 100, "city": 75}).json()
        body = "sku,city,area,rooms\n007,,70.0,\n008,Bern,1,1"
        text = service.post(body, "text/csv", accept="text/csv").text
    assert reply == {"prediction": pytest.approx(expected[0], rel=1e-5), "sku": None, "area": 100}
    header, good, bad = (line.split(",") for line in text.splitlines())
    assert header == ["sku", "area", "prediction_0", "prediction_1", "error"]
    assert good[:2] + bad[:4] == ["007", "70.0", "008", "1", "", ""]
    assert list(map(float, good[2:4])) == pytest.approx(expected[1], rel=1e-5)


class Gaps(nn.Module):
    """Takes a missing value as gradient-boosted trees do: as a case of its own."""

    def forward(self, x):
        return torch.where(x.isnan(), torch.tensor([10.0, 200.0, 3000.0]), x).sum(1, keepdim=True)


@pytest.mark.filterwarnings("ignore")
def test_a_missing_value_may_reach_the_model_as_nan(bench):
    keys = """
        handler: table_regressor
        engine: onnxruntime
        input:
          columns:
            - âge_moyen
            - {name: net_pay, fill: .nan, mean: 5, stddev: 2}
            - {name: plan, categories: [a, b], encode: index, fill: .nan}
    """
    files = ["ÂGE MOYEN,NetPay,plan\n1,NA,b\n1,9,", "1,,b\n1,9,", "0,1,2\n1,9,a"]
    row, *read, numbered = bench.checked(keys, Gaps()).ask(
        {"âgeMoyen": 1, "net-pay": None}, *({"csv": file} for file in files)
    )
    assert row == {"prediction": 3201}
    for reply in read:
        assert [one["prediction"] for one in reply["predictions"]] == [202, 3003]
    assert "may be pandas' header" in numbered["errorMessage"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("", "needs its columns"),
        ("input: {columns: [{name: a, std: 2}]}", "Did you mean `stddev`"),
        ("input: {columns: [{name: a, stddev: 0}]}", "divide by zero"),
        ("input: {columns: [{fill: 1}]}", "`name: age`"),
        ("input: {columns: [{name: a, fill: x}]}", "Expected a number"),
        ("input: {columns: [{name: a, fill: .inf}]}", "finite number, or `.nan`"),
        ("input: {columns: [{name: a, fill: .nan}], type: long}", "cannot hold NaN"),
        ("input: {columns: [{name: a, fill: .nan, categories: [x]}]}", "needs `encode: index`"),
        ("input: {columns: [{name: a, unknown: ignore}]}", "needs `categories`"),
        ("input: {columns: [{name: a, categories: [x, x]}]}", "listed twice"),
        ("input: {columns: [{name: a, categories: [0, '0']}]}", "listed twice"),
        ("input: {columns: [{name: a, categories: [x], fill: y}]}", "one of the `categories`"),
        ("input: {columns: [{name: a, categories: [x], mean: 1}]}", "not scaled"),
        ("input: {columns: [{name: a, stddev: 2}], type: long}", "long cannot hold"),
        ("input: {columns: [a, b], shape: [1, 3]}", "give 2 values"),
        ("input: {columns: [a]}\nkeep: [error]", "its own `error`"),
    ],
)
def test_a_mistake_is_named(workshop, keys, cause):
    with pytest.raises(SettingsError, match=cause):
        load_spec(workshop.settings(f"handler: table_regressor\n{keys}"))
