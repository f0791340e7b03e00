"""MiniLM, text in and embedding out."""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, rival, shipped_model
from benchmarks.race import race_cold, race_warm, started
from benchmarks.report import Goal, Scorecard, race_table, table
from benchmarks.scaling import scaling

SETTINGS = ROOT / "model_build" / "minilm" / "torchlambda.yaml"
STOCK = "Xenova/all-MiniLM-L6-v2"
INT8_TOLERANCE = 0.1


def embedding(bench: Bench) -> Scorecard:
    ours, exact = bench.native("onnxruntime int16", SETTINGS), bench.repository(SETTINGS, "none")
    graph, words = (hf_hub_download(STOCK, name) for name in ("onnx/model.onnx", "tokenizer.json"))
    stock = rival("onnxruntime + tokenizers", "onnx_embedding", Path(graph), TOKENIZER=words)
    careful = rival(
        "onnxruntime + tokenizers, pre-optimised",
        "onnx_embedding",
        shipped_model(exact),
        OPTIMISED_FORMAT="ORT",
        TOKENIZER=words,
    )
    payload = payloads.request(data=payloads.REVIEW)
    warm = race_warm([stock, careful, exact, ours], payload, bench.rounds(280))
    cold = race_cold([stock, careful, exact, ours], payload, bench.rounds(9))
    targets = [
        Goal("cold, over Python on the stock model", cold[ours] / cold[stock], 0.15),
        Goal("warm, over the same", warm[ours].ms / warm[stock].ms, 0.65),
        Goal("cold, over Python on the pre-optimised one", cold[ours] / cold[careful], 0.25),
        Goal("warm, over the same", warm[ours].ms / warm[careful].ms, 0.9),
        Goal("MB to fetch", ours.fetched_mb or 0, 58),
    ]
    return Scorecard([race_table(cold, warm)], targets)


def batch(bench: Bench) -> Scorecard:
    ours, exact = bench.native("onnxruntime int16", SETTINGS), bench.repository(SETTINGS, "none")
    int8 = bench.repository(SETTINGS, "int8", INT8_TOLERANCE)
    graph, words = (hf_hub_download(STOCK, name) for name in ("onnx/model.onnx", "tokenizer.json"))
    stock = rival("onnxruntime + tokenizers", "onnx_embeddings", Path(graph), TOKENIZER=words)
    payload = payloads.request(instances=payloads.mixed_texts())
    warm = race_warm([stock, exact, ours, int8], payload, bench.rounds(21))
    vectors = []
    for each in (exact, int8):
        with started(each) as function:
            vectors.append([one["embedding"] for one in function.call(payload)[0]["predictions"]])
    rows = [(each.name, at.ms, at.peak_mb) for each, at in warm.items()]
    cores = scaling(ours, payload, bench.rounds(14))
    targets = [
        Goal("int16, over Python on the stock model", warm[ours].ms / warm[stock].ms, 0.55),
        Goal("float, over the same", warm[exact].ms / warm[stock].ms, 0.7),
        Goal("int8, over the same", warm[int8].ms / warm[stock].ms, 0.45),
        Goal("int8's mean distance in cosine, %", 100 * (1 - np.prod(vectors, 0).sum(1).mean()), 1),
    ]
    return Scorecard(
        [table(("function", "warm, ms", "peak, MB"), rows), *cores.tables],
        [*targets, *cores.targets],
    )
