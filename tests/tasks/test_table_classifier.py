"""A table's rows in every form, against scikit-learn's own pipeline."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton

from tests.lambda_src.events.http.service import Service, error_of
from tests.tasks.customers import LABELS, build, customers, fitted_pipeline, probabilities
from torchcdk.cli import main

TABLE = customers(300)
HEADER = "id;Age;income;region;floor;member;size\n"


@pytest.fixture(scope="module")
def pipeline():
    return fitted_pipeline()


@pytest.fixture(scope="module")
def package(workshop, pipeline):
    return build(workshop, pipeline)


@pytest.fixture(scope="module")
def service(workshop, package):
    with Service.running(lambda: workshop.start(package)) as running:
        yield running


def items(service, body, kind="text/csv"):
    response = service.post(body, kind)
    assert response.is_success, response.text
    return response.json()["predictions"]


def saved(**options):
    return TABLE.to_csv(index=False, **options)


SHOUTED = TABLE.rename(columns=str.upper).assign(REGION=TABLE["region"].str.upper())
FORMS = {
    "csv": (saved(), "text/csv"),
    "with no type": (saved(na_rep="NA"), ""),
    "with pandas' index": (TABLE.to_csv(na_rep="NaN"), "text/csv"),
    "German": ("\ufeff" + saved(sep=";", decimal=",", lineterminator="\r\n"), "text/csv"),
    "tabs in UTF-16": (saved(sep="\t").encode("utf-16"), "application/csv"),
    "Windows-1252": (saved().encode("cp1252"), "application/csv; charset=windows-1252"),
    "titled": ("Customers, by age;;\n\nAge\n" + saved(sep=";") + ";;;;;;\n \n", "text/csv"),
    "sep line": ("sep=|\n" + saved(sep="|"), "text/csv"),
    "capitals, reordered": (SHOUTED.iloc[:, ::-1].to_csv(index=False), "text/csv"),
    "records": (TABLE.to_json(orient="records"), "application/json"),
    "records with NaN": (json.dumps({"instances": TABLE.to_dict("records")}), "application/json"),
    "split": (TABLE.to_json(orient="split"), "application/json"),
    "lines": (TABLE.to_json(orient="records", lines=True), "application/jsonlines"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gets_the_pipelines_own_answers(service, pipeline, form):
    replies = items(service, *FORMS[form])
    np.testing.assert_allclose(probabilities(replies), pipeline.predict_proba(TABLE), atol=1e-5)
    assert [one["id"] for one in replies] == list(TABLE["id"])
    first = {"titled": 5, "records": None, "split": None, "lines": None, "records with NaN": None}
    assert replies[0].get("row") == first.get(form, 2)


def test_describe_names_the_columns(workshop, package):
    with workshop.start(package) as function:
        described = function.invoke({"action": "describe"}).json()
    assert described["task"] == "table_classifier"
    assert sorted(described["columns"]) == sorted(TABLE.columns.drop("id"))


def test_one_row_with_a_long_id(service, pipeline):
    row = json.loads(TABLE.iloc[3].to_json()) | {"id": 12345678901234567890123, "region": "Mars"}
    expected = pipeline.predict_proba(TABLE.iloc[[3]].assign(region="Mars"))
    reply = service.supervisor.function.invoke(row).json()
    assert reply["id"] == row["id"]
    np.testing.assert_allclose(probabilities([reply]), expected, atol=1e-5)


def test_a_slip_in_a_key_is_not_taken_for_a_missing_value(service, pipeline):
    row = {"id": "7", "Age": 40, "region": "EU", "floor": 1, "member": True, "size": "S"}
    slips = ["incme", "Imcome", "incoem", "income_usd", "yearlyIncome"]
    others = [{"IN-COME": 9e4}, {"income": None, "incme": 1}, {"comment": "new"}]
    rows = [row | {slip: 9e4} for slip in slips] + [row | other for other in others]
    lines = "\n".join(map(json.dumps, rows))
    direct = service.supervisor.function.invoke({"instances": rows}).json()["predictions"]
    assert items(service, lines, "application/jsonlines") == direct
    for slip, reply in zip(slips, direct, strict=False):
        assert reply["id"] == "7"
        assert f'no column "income", but has "{slip}"' in reply["error"]["message"]
    expected = pipeline.predict_proba(pd.DataFrame([row] * 3).assign(income=[9e4, None, None]))
    np.testing.assert_allclose(probabilities(direct[len(slips) :]), expected, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "float_format": "%.1f"}])
def test_a_last_row_of_totals_fails_alone(service, options):
    sums = {"id": "Total", "Age": TABLE["Age"].sum(), "income": TABLE["income"].sum()}
    totals = TABLE.iloc[[0]].assign(**sums)
    *rows, last = items(service, pd.concat([TABLE, totals]).to_csv(index=False, **options))
    assert (len(probabilities(rows)), last["id"]) == (len(TABLE), "Total")
    assert "The row holds the sums of the rows above" in last["error"]["message"]
    other = pd.concat([TABLE, totals.assign(Age=sums["Age"] + 1)])
    assert "classes" in items(service, other.to_csv(index=False, **options))[-1]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (";1;EU;1;TRUE;S", '"Age" is missing'),
        ("40 years;1;EU;1;TRUE;S", '"Age" is not a plain number'),
        ("inf;1;EU;1;TRUE;S", '"Age" is not a finite'),
        ("40;1e300;EU;1;TRUE;S", '"income" does not fit the type float'),
        ("40;52.000;EU;1;TRUE;S", "\"income\" has a '.' that may mark decimals or thousands"),
        ("40;1;EU;1;TRUE;XL", '"size" is none of its `categories`'),
        ("40;1;M\udcfcnchen;1;TRUE;S", '"region" is not UTF-8'),
        ("40;1;EU", "has 4 cells, but the table is 7 wide"),
    ],
)
def test_a_bad_row_fails_alone(service, cells, cause):
    body = f"{HEADER}007;{cells}\n008;40;1;EU;1;TRUE;S".encode(errors="surrogateescape")
    bad, good = items(service, body, "application/csv")
    assert (bad["row"], bad["id"], good["row"], len(good["classes"])) == (2, "007", 3, 3)
    assert cause in bad["error"]["message"]


@pytest.mark.parametrize(
    ("doubtful", "showing", "meant"),
    [("52.000", "0,5", "52000"), ("52.000", "0.5", "52"), ("52,000", "1,234.5", "52000")],
)
def test_another_cell_shows_the_decimal_mark(service, doubtful, showing, meant):
    rows = "".join(f"1;40;{income};EU;1;TRUE;S\n" for income in (doubtful, meant, showing))
    found, expected, _ = probabilities(items(service, (HEADER + rows).replace(";", "\t")))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_thousands_may_be_set_apart_by_spaces_or_apostrophes(service):
    incomes = ["52000,5", "52 000,5", "52\u202f000,500", "52'000.5", "5 2000,5"]
    *read, bad = items(service, HEADER + "".join(f"1;40;{one};EU;1;TRUE;S\n" for one in incomes))
    np.testing.assert_allclose(probabilities(read), probabilities(read[:1] * 4), atol=1e-6)
    assert "is not a plain number" in bad["error"]["message"]


def test_what_spoils_the_whole_table_is_named(service):
    ordered = TABLE[["income", "Age", "region", "floor", "member", "size"]]
    for body, cause in {
        saved().replace(
            "income", "wage"
        ): 'row 1 is read as the header, and has no column "income"',
        saved().replace("id,", "AGE,").replace("Age", "age"): 'more than one column "Age"',
        "a,b\nc,d\n": 'no header with the column "income"',
        ordered.to_csv(index=False): 'has no column "id", which `keep`',
        ordered.to_csv(index=False, header=False): 'no header, and so no column "id"',
        TABLE[:2].to_csv(index=False, header=False) + saved(): "row 1 holds data, but stands above",
        "PK\x03\x04": "workbook",
    }.items():
        assert cause in error_of(service.post(body, "text/csv"))
    assert "orient=" in error_of(service.post(TABLE.to_json(), "application/json"))
    assert 'no column "income"' in error_of(service.post('{"text": "hi"}', "application/json"))
    assert items(service, HEADER) == []


def test_a_csv_reply(service, pipeline):
    table = TABLE[:40].assign(id=["007", "=1+1", "-5", 'a "b", c', *TABLE["id"][4:40]])
    body = table.to_csv(index=False) + "@x,,1,EU,1,True,S\n"
    text = service.post(body, "text/csv", accept="text/csv").text
    reply = pd.read_csv(io.StringIO(text), dtype={"id": str})
    assert list(reply) == ["id", "label", "probability", "error"]
    assert [*reply["id"][:4], reply["id"][40]] == ["007", "'=1+1", "-5", 'a "b", c', "'@x"]
    expected = pipeline.predict_proba(table)
    assert [one.lstrip("'") for one in reply["label"][:40]] == [
        LABELS[n] for n in expected.argmax(1)
    ]
    np.testing.assert_allclose(reply["probability"][:40], expected.max(1), atol=1e-5)
    assert list(reply["error"].dropna()) == [
        'Row 42: The column "Age" is missing, and has no `fill`.'
    ]
    assert items(service, body)[1]["id"] == "=1+1"


def test_a_triton_client_sends_a_tensor_for_each_column(service, pipeline):
    client = triton.InferenceServerClient(service.url.removeprefix("http://"))
    table, inputs = TABLE.dropna()[:5], []
    for column in client.get_model_metadata("m")["inputs"]:
        is_text, cells = column["datatype"] == "BYTES", table[column["name"]]
        values = cells.astype(str).to_numpy(object) if is_text else cells.to_numpy(float)
        inputs.append(triton.InferInput(column["name"], [5], column["datatype"]))
        inputs[-1].set_data_from_numpy(values, binary_data=False)
    best = client.infer("m", inputs).as_numpy("classes.probability")[:, 0]
    np.testing.assert_allclose(best, pipeline.predict_proba(table).max(1), atol=1e-5)


def test_invoke_takes_csv_and_a_bad_line_fails_alone(package, tmp_path, capfd, pipeline):
    lines = TABLE[:2].to_json(orient="records", lines=True).splitlines()
    (tmp_path / "a.jsonl").write_text("\n".join([lines[0], "", '{"id": 1,', lines[1]]))
    TABLE[:2].to_csv(tmp_path / "a.csv", encoding="utf-16", sep="\t")
    files = [str(tmp_path / name) for name in ("a.jsonl", "a.csv")]
    assert main(["invoke", str(package.spec.path), "--bundling=local", *files]) == 1
    listed, read = (json.loads(one)["predictions"] for one in capfd.readouterr().out.splitlines())
    assert listed.pop(1)["error"]["message"].startswith("Line 3 is not JSON")
    for replies in (listed, read):
        expected = pipeline.predict_proba(TABLE[:2])
        np.testing.assert_allclose(probabilities(replies), expected, atol=1e-5)
