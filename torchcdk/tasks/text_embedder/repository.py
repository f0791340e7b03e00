"""sentence-transformers' models, and transformers' bare encoders."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from torchcdk.model_files.pooling import Pooling
from torchcdk.model_files.repository import Module, Repository, Taken
from torchcdk.model_files.text_repository import library_config, take_prompts, take_text

_ENCODER_DECODERS = ("t5", "mt5", "umt5")
# These classes end in a vector of their own, from layers that come after the tokens' states.
_OWN_VECTORS = {
    "WithProjection": "text_embeds",
    "CLIPModel": "pooler_output",
    "DPRContextEncoder": "pooler_output",
    "DPRQuestionEncoder": "pooler_output",
}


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
    return name.endswith(("Model", *_OWN_VECTORS)) and not name.endswith(("HeadModel", "MTModel"))


def take(repository: Repository, written: Mapping[str, Any]) -> Taken:
    if "model_head.pkl" in repository.names and "handler" not in written:
        raise repository.refusal(
            "is a SetFit classifier, whose head is pickled Python. Save the whole model in an "
            "`export` script, or write `handler: text_embedder` for its embeddings alone."
        )
    if repository.config.model_type == "siglip":
        raise repository.refusal(
            "is a whole SigLIP, whose texts must be padded. Write `handler: multimodal_embedder`."
        )
    if len(repository.modules) < 2:
        return _take_bare(repository, written)

    taken = _take_states(repository, written)
    take_prompts(repository, written, taken)
    first, *rest = (module for module in repository.modules[1:] if module.kind != "Dropout")
    if first.kind != "Pooling":
        raise _unknown(repository, first)
    pooling = repository.read(first.path, "config.json", Pooling)
    modes = [written["pooling"]] if "pooling" in written else pooling.modes
    skipped = "" if pooling.include_prompt else _fix_prompt(repository, written, taken)
    head = [_step(repository, module) for module in rest]
    if width := library_config(repository).truncate_dim:
        head.append({"kind": "truncate", "width": width})
    taken.keys["unit_length"] = head[-1:] == [{"kind": "normalize"}]
    if taken.keys["unit_length"]:
        head.pop()
    if modes in (["mean"], ["cls"]) and not (head or skipped):
        taken.keys["pooling"] = modes[0]
        return taken
    return _with_head(taken, modes, skipped, head)


def _take_bare(repository: Repository, written: Mapping[str, Any]) -> Taken:
    """A model that sentence-transformers did not save."""
    config = repository.config
    name = config.architecture
    vector = next((field for end, field in _OWN_VECTORS.items() if name.endswith(end)), None)
    has_states = name.endswith("WithProjection")
    if vector and not (has_states and "pooling" in written):
        taken = take_text(repository, written, name, vector)
        taken.lines.append("The embedding is the vector that the model itself makes.")
        return taken
    taken = _take_states(repository, written)
    if name.endswith("ForCausalLM") and config.is_causal and "pooling" not in written:
        # Only its last token has seen the whole text.
        return _with_head(taken, ["lasttoken"], "", [])
    taken.keys["pooling"] = "mean"
    return taken


def _take_states(repository: Repository, written: Mapping[str, Any]) -> Taken:
    is_half = repository.config.model_type in _ENCODER_DECODERS
    auto_class = "AutoModelForTextEncoding" if is_half else "AutoModel"
    return take_text(repository, written, auto_class, "last_hidden_state")


def _fix_prompt(repository: Repository, written: Mapping[str, Any], taken: Taken) -> str:
    """Pooling leaves out as many tokens as one prompt has, so the function can have no other."""
    prompt = written.get("prompt", taken.keys.get("prompt")) or ""
    if any(text != prompt for text in (written.get("prompts") or {}).values()):
        raise repository.refusal(
            "leaves its prompt out of the pooling (`include_prompt: false`), so a function can "
            "have only one. Remove `prompts`, and make a function for each `prompt`."
        )
    if others := [name for name, text in taken.keys.get("prompts", {}).items() if text != prompt]:
        taken.lines[:] = [
            f"Its pooling leaves the prompt out, so a request cannot pick {' or '.join(others)}. "
            "Make a function for each `prompt`."
        ]
    taken.assembly = replace(taken.assembly, fixed_prompt=True)
    return prompt


def _with_head(taken: Taken, modes: list[str], skipped: str, head: list[dict[str, Any]]) -> Taken:
    steps = [f"{' and '.join(map(str, modes))} pooling", *(step["kind"] for step in head)]
    taken.lines.append(f"The model ends in these steps: {', '.join(steps)}.")
    files = (*taken.assembly.files, *(step["weights"] for step in head if "weights" in step))
    pool = {"kind": "pooling", "modes": modes, "skipped": skipped}
    taken.assembly = replace(taken.assembly, files=files, head=(pool, *head))
    return taken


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
