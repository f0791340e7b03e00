import json
from pathlib import Path

import pytest


def profiles(fn):
    lines = fn.log.splitlines()
    return [json.loads(line)["profile"] for line in lines if line.startswith('{"profile"')]


def test_logs_the_costliest_operators_and_keeps_the_newest_traces(
    workshop, package, convnet, image
):
    with workshop.start(package, env={"ENABLE_TORCH_PROFILER": "true"}) as fn:
        replies = [fn.invoke({"data": image.tolist()}).json() for _ in range(12)]
        assert fn.invoke({"data": "no list"}).failed
        logged = profiles(fn)
        trace = Path(logged[-1]["trace"])
        traced = json.dumps(json.loads(trace.read_text()))
        kept = list(trace.parent.iterdir())

    assert replies[-1]["output"] == pytest.approx(convnet(image)[0].tolist(), abs=1e-5)
    assert len(logged) == 12
    assert len(kept) == 10
    operators = logged[-1]["operators"]
    times = [operator["milliseconds"] for operator in operators]
    assert 3 <= len(operators) <= 10
    assert times == sorted(times, reverse=True)
    assert all(operator["name"] in traced for operator in operators)
    assert any("conv" in each["name"].lower() and each["calls"] == 2 for each in operators)


def test_is_off_unless_asked_for(workshop, onnxruntime_package, image):
    with workshop.start(onnxruntime_package) as fn:
        assert not fn.invoke({"data": image.tolist()}).failed
        assert profiles(fn) == []
