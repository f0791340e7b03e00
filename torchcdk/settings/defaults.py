"""Fills in what a task's `handler` says."""

from typing import Any

from torchcdk.tasks import TASKS

_IMAGE_ONLY = ("resize", "crop")


def with_defaults(data: dict[str, Any], name: str) -> dict[str, Any]:
    """`input` and `normalize` are filled in key by key, and `return` only as a whole."""
    preset = dict(TASKS[name].defaults)
    filled = preset | data
    given = data.get("input") or {}
    inputs = given if isinstance(given, list) else [given]
    if TASKS[name].reads_rows and len(inputs) > 1:
        own = [preset["input"] | {"name": f"input_{n}"} for n in range(len(inputs))]
        pairs = zip(own, inputs, strict=True)
        return filled | {"input": [a | b if isinstance(b, dict) else b for a, b in pairs]}
    if len(inputs) != 1 or not isinstance(inputs[0], dict):
        return {"return": preset.get("return")} | data

    merged = preset["input"] | inputs[0]
    if merged["type"] != "image" or merged.get("letterbox") or merged.get("fit_inside"):
        merged = {k: v for k, v in merged.items() if k in inputs[0] or k not in _IMAGE_ONLY}
    filled["input"] = [merged] if isinstance(given, list) else merged
    if "normalize" in merged:
        filled["normalize"] = data.get("normalize")
    elif isinstance(data.get("normalize"), dict):
        filled["normalize"] = preset.get("normalize", {}) | data["normalize"]
    return filled
