"""MiniLM, text in and embedding out."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, rival, shipped_model
from benchmarks.race import race_cold, race_warm
from benchmarks.report import Report, Target, race_table

SETTINGS = ROOT / "model_build" / "minilm" / "torchlambda.yaml"
STOCK = "Xenova/all-MiniLM-L6-v2"


def embedding(bench: Bench) -> Report:
    ours = bench.native("onnxruntime", SETTINGS)
    graph, words = (hf_hub_download(STOCK, name) for name in ("onnx/model.onnx", "tokenizer.json"))
    stock = rival("onnxruntime + tokenizers", "onnx_embedding", Path(graph), TOKENIZER=words)
    careful = rival(
        "onnxruntime + tokenizers, on our model",
        "onnx_embedding",
        shipped_model(ours),
        OPTIMISED_FORMAT="ORT",
        TOKENIZER=words,
    )
    payload = payloads.request(data=payloads.REVIEW)
    warm = race_warm([stock, careful, ours], payload, bench.rounds(280))
    cold = race_cold([stock, careful, ours], payload, bench.rounds(9))
    targets = [
        Target(f"{when}, over Python on {model}", ratio, most)
        for model, python in (("the stock model", stock), ("our model", careful))
        for when, ratio, most in (
            ("cold", cold[ours] / cold[python], 0.25),
            ("warm", warm[ours].ms / warm[python].ms, 0.9),
        )
    ]
    return Report([race_table(cold, warm)], targets)
