"""The files of a Hugging Face repository, on the hub or in a folder."""

import json
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from torchcdk.assembly import Assembly
from torchcdk.errors import SettingsError

T = TypeVar("T")

OWN_CODE = (
    "needs its own Python code, which torchcdk never runs. If you trust it, load the model "
    "yourself in an `export` script, and give `handler` and `tokenizer` beside that."
)
PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_ACTIVATIONS = {"regression": "none", "multi_label_classification": "sigmoid"}
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


class Config(BaseModel):
    """What matters here of config.json."""

    architectures: list[str] | None = None
    model_type: str = ""
    is_encoder_decoder: bool = False
    pretrained_cfg: Any = None
    """Only timm writes this."""
    quantization_config: Any = None
    id2label: dict[int, str | int] | None = None
    num_labels: int = 2
    problem_type: str | None = None
    max_position_embeddings: int | None = None
    n_positions: int | None = None
    original_max_position_embeddings: int | None = None
    is_causal: bool | None = True
    pad_token_id: int | None = None
    sentence_transformers: Any = None
    sbert_ce_default_activation_function: Any = None

    @property
    def architecture(self) -> str:
        return (self.architectures or [""])[0]

    @property
    def labels(self) -> tuple[str, ...]:
        names = self.id2label or {}
        return tuple(str(names.get(n, f"LABEL_{n}")) for n in range(len(names) or self.num_labels))

    @property
    def activation(self) -> str | None:
        """Where the way in which a classifier was trained settles it."""
        return _ACTIVATIONS.get(self.problem_type or "")


class Module(BaseModel):
    """An entry of sentence-transformers' modules.json."""

    path: str
    type: str

    @property
    def kind(self) -> str:
        return self.type.rpartition(".")[2]


class _Shards(BaseModel):
    weight_map: dict[str, str]


@dataclass(kw_only=True)
class Taken:
    """What a task makes of a repository."""

    assembly: Assembly
    keys: dict[str, Any] = field(default_factory=dict)
    """Settings, as a user would write them."""
    labels: tuple[str, ...] = ()
    lines: list[str] = field(default_factory=list)
    """What the build says of it, beyond the keys."""
    offers: list[str] = field(default_factory=list)
    """Of the other tasks that the repository could have."""


@dataclass(frozen=True)
class Repository:
    shown: str
    """Its address or its folder, for messages."""
    names: frozenset[str]
    file: Callable[[str], Path]
    """Where one of its small files lies on this machine."""

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise SettingsError(f"`source` names {folder}, which does not exist.")
        files = (file for depth in ("*", "*/*") for file in folder.glob(depth) if file.is_file())
        names = frozenset(file.relative_to(folder).as_posix() for file in files)
        return cls(str(folder), names, folder.joinpath)

    def refusal(self, reason: str) -> SettingsError:
        return SettingsError(f"{self.shown} {reason}")

    def read(self, folder: str, name: str, shape: type[T]) -> T:
        """A JSON file. One that is absent reads as an empty object."""
        name = posixpath.join(folder, name)
        try:
            data = json.loads(self.file(name).read_bytes()) if name in self.names else {}
            return TypeAdapter(shape).validate_python(data)
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc'])) or 'its content'}: {first['msg']}"
        except (OSError, ValueError) as error:
            fault = str(error)
        raise self.refusal(f"has a {name} that cannot be read ({fault}). Save the model again.")

    def present(self, folder: str, *names: str) -> list[str]:
        return [path for name in names if (path := posixpath.join(folder, name)) in self.names]

    def weights(self, folder: str) -> list[str]:
        """In one format only, and safetensors if it has both."""
        for name in _WEIGHTS:
            if whole := self.present(folder, name):
                return whole
            if index := self.present(folder, f"{name}.index.json"):
                shards = sorted(set(self.read("", index[0], _Shards).weight_map.values()))
                if lost := [shard for shard in shards if not self.present(folder, shard)]:
                    raise self.refusal(f"lacks {lost[0]}, which {index[0]} names.")
                return index + self.present(folder, *shards)
        raise self.refusal(
            f"has no {' or '.join(posixpath.join(folder, name) for name in _WEIGHTS)}. For a model "
            "in another format, such as ONNX, give that file as `source`, with `handler` and "
            "`tokenizer`."
        )

    @cached_property
    def modules(self) -> list[Module]:
        """Empty unless sentence-transformers saved it."""
        return self.read("", "modules.json", list[Module]) if "modules.json" in self.names else []

    @property
    def module_files(self) -> list[str]:
        """The configs that sentence-transformers reads, but for the Transformer's own."""
        folders = (module.path for module in self.modules[1:])
        own = (name for folder in folders for name in self.present(folder, "config.json"))
        return [*self.present("", "modules.json", "config_sentence_transformers.json"), *own]

    @property
    def subfolder(self) -> str:
        """Where transformers' own files lie."""
        return self.modules[0].path if self.modules else ""

    @cached_property
    def config(self) -> Config:
        return self.read(self.subfolder, "config.json", Config)
