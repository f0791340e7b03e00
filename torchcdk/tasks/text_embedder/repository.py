"""sentence-transformers' models, and transformers' bare encoders."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from torchcdk.model_files.repository import Module, Repository, Taken
from torchcdk.model_files.text_repository import library_config, take_text

_Mode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
# Older releases wrote a flag for each mode, and joined the vectors in this order.
_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_ENCODER_DECODERS = ("t5", "mt5", "umt5")


class _Pooling(BaseModel, extra="allow"):
    pooling_mode: _Mode | list[_Mode] | None = None
    include_prompt: bool = True

    @property
    def modes(self) -> list[str]:
        if mode := self.pooling_mode:
            return [*mode] if isinstance(mode, list) else [mode]
        flags = self.model_extra or {}
        modes = [mode for flag, mode in _FLAGS.items() if flags.get(f"pooling_mode_{flag}")]
        return modes or ["mean"]


class _Layer(BaseModel):
    activation_function: str = "torch.nn.Tanh"
    use_residual: bool = False
    module_input_name: Literal["sentence_embedding"] = "sentence_embedding"
    module_output_name: Literal["sentence_embedding"] | None = None


def suits(repository: Repository) -> bool:
    if repository.modules:
        kind = library_config(repository).model_type
        return kind in (None, "SentenceTransformer") and len(repository.modules) > 1
    name = repository.config.architecture
    return name.endswith("Model") and not name.endswith("HeadModel")


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    if "model_head.pkl" in repository.names and "handler" not in written:
        raise repository.refusal(
            "is a SetFit classifier, whose head is pickled Python. Save the whole model in an "
            "`export` script, or write `handler: text_embedder` for its embeddings alone."
        )
    is_half = repository.config.model_type in _ENCODER_DECODERS
    auto_class = "AutoModelForTextEncoding" if is_half else "AutoModel"
    taken = take_text(repository, written, auto_class, "last_hidden_state")
    _take_prompt(repository, written, taken)
    if len(repository.modules) < 2:
        taken.keys["pooling"] = "mean"
        return taken

    first, *rest = (module for module in repository.modules[1:] if module.kind != "Dropout")
    if first.kind != "Pooling":
        raise _unknown(repository, first)
    pooling = repository.read(first.path, "config.json", _Pooling)
    modes = [written["pooling"]] if "pooling" in written else pooling.modes
    skipped = "" if pooling.include_prompt else written.get("prompt", taken.keys.get("prompt"))
    taken.assembly = replace(taken.assembly, fixed_prompt=not pooling.include_prompt)
    head = [_step(repository, module) for module in rest]
    if width := library_config(repository).truncate_dim:
        head.append({"kind": "truncate", "width": width})
    taken.keys["unit_length"] = head[-1:] == [{"kind": "normalize"}]
    if taken.keys["unit_length"]:
        head.pop()
    if modes in (["mean"], ["cls"]) and not (head or skipped):
        taken.keys["pooling"] = modes[0]
        return taken

    steps = [f"{' and '.join(map(str, modes))} pooling", *(step["kind"] for step in head)]
    taken.lines.append(f"The model ends in these steps: {', '.join(steps)}.")
    files = (*taken.assembly.files, *(step["weights"] for step in head if "weights" in step))
    pool = {"kind": "pooling", "modes": modes, "skipped": skipped or ""}
    taken.assembly = replace(taken.assembly, files=files, head=(pool, *head))
    return taken


def _take_prompt(repository: Repository, written: Mapping[str, Any], taken: Taken) -> None:
    config = library_config(repository)
    prompts = {name: text for name, text in (config.prompts or {}).items() if text}
    if config.default_prompt_name in prompts:
        taken.keys["prompt"] = prompts[config.default_prompt_name]
    elif prompts and "prompt" not in written:
        listed = ", ".join(f"{text!r} for {name}" for name, text in prompts.items())
        taken.lines.append(f"It has prompts but no default: {listed}. `prompt` takes one.")


def _step(repository: Repository, module: Module) -> dict[str, Any]:
    if module.kind not in ("Normalize", "Dense", "LayerNorm"):
        raise _unknown(repository, module)
    layer = repository.read(module.path, "config.json", _Layer)
    if module.kind == "Normalize":
        return {"kind": "normalize"}
    weights = repository.weights(module.path)[0]
    if module.kind == "LayerNorm":
        return {"kind": "layer norm", "weights": weights}
    if not layer.activation_function.startswith("torch.nn."):
        raise _unknown(repository, module, f" with {layer.activation_function}")
    return {
        "kind": "dense",
        "weights": weights,
        "activation": layer.activation_function.rpartition(".")[2],
        "residual": layer.use_residual,
    }


def _unknown(repository: Repository, module: Module, detail: str = "") -> Exception:
    return repository.refusal(
        f"has a {module.kind} module{detail}, which torchcdk lacks. It takes a Transformer, then "
        "Pooling, then any of Dense, LayerNorm and Normalize. Save the whole model in an `export` "
        "script, and give `handler` and `tokenizer` beside that."
    )
