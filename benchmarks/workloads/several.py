"""What two more models cost the one that is asked for."""

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench
from benchmarks.race import race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table

_MODELS = {
    name: ROOT / "model_build" / name / "torchlambda.yaml"
    for name in ("minilm", "reranker", "resnet18")
}


def several(bench: Bench) -> Scorecard:
    alone = bench.native("MiniLM alone", _MODELS["minilm"])
    listed = bench.native("with a reranker and ResNet-18", bench.settings(models=_MODELS))
    payload = payloads.request(model="minilm", data=payloads.REVIEW)
    warm = race_warm([alone, listed], payload, bench.rounds(280))
    cold = race_cold([alone, listed], payload, bench.rounds(41))
    target = Goal("cold, over the function that holds only MiniLM", cold[listed] / cold[alone], 1.1)
    return Scorecard([race_table(cold, warm)], [target])
