"""DistilBERT, text in and label out."""

from huggingface_hub import hf_hub_download

from benchmarks import payloads
from benchmarks.bench import ROOT, Bench, rival, shipped_model
from benchmarks.race import Contender, race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table
from torchcdk.sources.opening import load_spec

SETTINGS = ROOT / "model_build" / "distilbert" / "torchlambda.yaml"
SAME_WORDS = (
    "distilbert/distilbert-base-uncased"  # the model's own repository has no tokenizer.json
)


def distilbert(bench: Bench, quantize: str = "int16") -> Contender:
    return bench.repository(SETTINGS, quantize, 0.1 if quantize == "int8" else 0.005)


def text(bench: Bench) -> Scorecard:
    ours = distilbert(bench)
    labels = bench.work / "sentiments.txt"
    labels.write_text("\n".join(load_spec(SETTINGS).labels), encoding="utf-8")
    python = rival(
        "onnxruntime + tokenizers, pre-optimised",
        "onnx_text",
        shipped_model(distilbert(bench, "none")),
        OPTIMISED_FORMAT="ORT",
        LABELS=str(labels),
        TOKENIZER=hf_hub_download(SAME_WORDS, "tokenizer.json"),
    )
    payload = payloads.request(data=payloads.REVIEW)
    contenders = [python, ours, distilbert(bench, "int8")]
    warm = race_warm(contenders, payload, bench.rounds(140))
    cold = race_cold(contenders, payload, bench.rounds(9))
    targets = [
        Goal("cold, over Python", cold[ours] / cold[python], 0.35),
        Goal("warm, over Python", warm[ours].ms / warm[python].ms, 1.0),
    ]
    return Scorecard([race_table(cold, warm)], targets)
