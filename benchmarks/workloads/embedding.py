"""MiniLM, text in and embedding out."""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, rival, shipped_model
from benchmarks.race import race_cold, race_warm, started
from benchmarks.report import Goal, Scorecard, race_table, table
from benchmarks.scaling import scaling
from torchcdk.sources.opening import load_spec

SETTINGS = ROOT / "model_build" / "minilm" / "torchlambda.yaml"
STOCK = "Xenova/all-MiniLM-L6-v2"
INT8_TOLERANCE = 0.1


def embedding(bench: Bench) -> Scorecard:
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
        Goal(f"{when}, over Python on {model}", ratio, most)
        for model, python in (("the stock model", stock), ("our model", careful))
        for when, ratio, most in (
            ("cold", cold[ours] / cold[python], 0.25),
            ("warm", warm[ours].ms / warm[python].ms, 0.9),
        )
    ]
    return Scorecard([race_table(cold, warm)], targets)


def batch(bench: Bench) -> Scorecard:
    exact = bench.native("onnxruntime", SETTINGS)
    source = load_spec(SETTINGS).remote_source
    int8 = bench.native(
        "onnxruntime int8", bench.settings(source=source, quantize="int8"), tolerance=INT8_TOLERANCE
    )
    graph, words = (hf_hub_download(STOCK, name) for name in ("onnx/model.onnx", "tokenizer.json"))
    stock = rival("onnxruntime + tokenizers", "onnx_embeddings", Path(graph), TOKENIZER=words)
    rounded = rival(
        "onnxruntime + tokenizers, on our int8 model",
        "onnx_embeddings",
        shipped_model(int8),
        tolerance=INT8_TOLERANCE,
        OPTIMISED_FORMAT="ORT",
        TOKENIZER=words,
    )
    payload = payloads.request(instances=payloads.mixed_texts())
    warm = race_warm([stock, exact, rounded, int8], payload, bench.rounds(21))
    vectors = []
    for each in (exact, int8):
        with started(each) as function:
            vectors.append([one["embedding"] for one in function.call(payload)[0]["predictions"]])
    rows = [(each.name, at.ms, at.peak_mb) for each, at in warm.items()]
    cores = scaling(exact, payload, bench.rounds(14))
    targets = [
        Goal("float, over Python on the stock model", warm[exact].ms / warm[stock].ms, 0.7),
        Goal("int8, over the same", warm[int8].ms / warm[stock].ms, 0.45),
        Goal("int8's mean distance in cosine, %", 100 * (1 - np.prod(vectors, 0).sum(1).mean()), 1),
    ]
    return Scorecard(
        [table(("function", "warm, ms", "peak, MB"), rows), *cores.tables],
        [*targets, *cores.targets],
    )
