"""MiniLM with Python before and after it."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, rival
from benchmarks.race import Contender, race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table
from benchmarks.workloads.embedding import SETTINGS, STOCK
from torchcdk.sources.opening import load_spec

IDLE = "def preprocess(request): return request\ndef postprocess(reply, request): return reply\n"


def hooks(bench: Bench) -> Scorecard:
    payload = payloads.request(data=f"<p>{payloads.REVIEW}</p>")
    (example := bench.models / "review.json").write_bytes(payload)
    (idle_file := bench.models / "idle_hooks.py").write_text(IDLE, encoding="utf-8")

    def ours(name: str, file: Path | None) -> Contender:
        source = load_spec(SETTINGS).remote_source
        return bench.native(name, bench.settings(source=source, examples=example, hooks=file))

    graph, words = (hf_hub_download(STOCK, name) for name in ("onnx/model.onnx", "tokenizer.json"))
    stock = rival("onnxruntime + tokenizers", "onnx_hooked", Path(graph), TOKENIZER=words)
    hooked = ours("with the hooks", ROOT / "benchmarks/rivals/review_hooks.py")
    plain, idle = ours("no hooks", None), ours("hooks that change nothing", idle_file)
    warm = race_warm([stock, hooked], payload, bench.rounds(280))
    warm |= race_warm([plain, idle], payload, bench.rounds(1400))
    cold = race_cold([stock, hooked, plain, idle], payload, bench.rounds(9))
    targets = [
        Goal("cold, over Python on the stock model", cold[hooked] / cold[stock], 0.5),
        Goal("ms that idle hooks add to a warm request", warm[idle].ms - warm[plain].ms, 0.3),
    ]
    return Scorecard([race_table(cold, warm)], targets)
