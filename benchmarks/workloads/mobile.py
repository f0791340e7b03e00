"""Networks of depthwise convolutions, which stay in float, against their own float builds."""

from benchmarks import payloads
from benchmarks.bench import Bench
from benchmarks.race import Contender, Warm, race_cold, race_warm
from benchmarks.report import Goal, Scorecard, race_table

MODELS = {
    "MobileNetV3": "timm/mobilenetv3_large_100.ra_in1k@96f46a1c52932f27492dff66c72378eb99b443a7",
    "EfficientNet-B0": "timm/efficientnet_b0.ra_in1k@1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
}


def mobile(bench: Bench) -> Scorecard:
    payload, targets = payloads.photo(720, 720), []
    cold: dict[Contender, float] = {}
    warm: dict[Contender, Warm] = {}
    for name, address in MODELS.items():
        source = f"hf://{address}"
        exact = bench.native(f"{name}, float", bench.settings(source=source, quantize="none"))
        usual = bench.native(name, bench.settings(source=source))
        warm |= race_warm([exact, usual], payload, bench.rounds(140))
        cold |= race_cold([exact, usual], payload, bench.rounds(9))
        targets.append(
            Goal(f"{name} warm, over its float build", warm[usual].ms / warm[exact].ms, 1)
        )
    return Scorecard([race_table(cold, warm)], targets)
