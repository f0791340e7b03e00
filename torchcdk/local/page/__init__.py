"""The page that `serve` shows a browser: a form for the model's request, and its reply drawn."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template

from torchcdk.bundling.hooks.examples import hook_examples
from torchcdk.bundling.results import FunctionPackage
from torchcdk.local.chat import prefers_chat
from torchcdk.local.url_event import Response
from torchcdk.spec import Input, Spec
from torchcdk.tasks import TASKS

_LONGEST_EXAMPLE = 20_000
_KINDS = {"image": "photo", "text": "text", "audio": "recording", "base64": "file", "list": "json"}


def pages(package: FunctionPackage, *, needs_key: bool) -> dict[str, Response]:
    """By their paths. Each listed model has one, and the root shows the first."""
    links = {name: f"/endpoints/{name}/" for name in package.models.names}
    found = {
        path: page(alone.spec, needs_key=needs_key, chats=prefers_chat(alone), links=links)
        for path, alone in zip(links.values() or ["/"], package.models, strict=True)
    }
    return {"/": next(iter(found.values())), **found}


def page(
    spec: Spec, *, needs_key: bool, chats: bool = False, links: Mapping[str, str] | None = None
) -> Response:
    """One document, whose policy lets it load nothing and call only its own address."""
    html, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    fields = list(_fields(spec))
    if spec.preprocesses:
        example = next(hook_examples(spec)).request
        if not json.loads(example).keys() <= {field["name"] for field in fields}:
            # Whoever lacks the key must not read the example.
            shown = "{}" if needs_key or len(example) > _LONGEST_EXAMPLE else example
            fields = [{"name": "request", "kind": "request", "value": shown}]
    if any(field["kind"] == "recording" for field in fields):
        script += Path(__file__).with_name("microphone.js").read_text("utf-8")
    # A task's view knows only the task's own request and reply.
    if (view := files(f"torchcdk.tasks.{spec.task}") / "view.js").is_file() and not spec.hooks:
        script += view.read_text("utf-8")
    source = spec.source or Path(spec.remote_source or "model")
    model = {
        "name": spec.name or source.stem,
        "task": spec.task,
        "fields": fields,
        "settings": spec.task_keys,
        "needsKey": needs_key,
        "streams": TASKS[spec.task].streams,
        "generates": spec.generates,
        "chats": chats,
        "links": list((links or {}).items()),
        "path": (links or {}).get(spec.name or "", "/"),
    }
    data = json.dumps(model).replace("<", "\\u003c")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src blob: data:; media-src blob:; connect-src 'self'; "
        "form-action 'none'; frame-ancestors 'none'"
    )
    return Response(
        200,
        Template(html).substitute(style=style, script=script, model=data).encode(),
        {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Security-Policy": policy,
            "Cache-Control": "no-store",
        },
    )


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _argument(given: Input) -> Mapping[str, object]:
    """A plain or an optional one."""
    kind = "json" if given.shape else "switch" if given.type == "bool" else "number"
    field: dict[str, object] = {"name": given.name, "kind": kind, "shape": given.shape}
    if not given.default_json:
        return field
    if kind == "switch" and given.default_json != "null":
        return field | {"value": json.loads(given.default_json)}
    default = "the model's own" if given.default_json == "null" else given.default_json[:60]
    kind = "json" if kind == "switch" else kind
    return field | {"kind": kind, "optional": True, "hint": f"Optional. The default is {default}."}


def _fields(spec: Spec) -> Iterator[Mapping[str, object]]:
    if own := TASKS[spec.task].page_fields:
        yield from ({"name": name, "kind": kind} for name, kind in own)
        return
    if spec.is_table:
        for name, column in {c.name: c for given in spec.inputs for c in given.features}.items():
            some = ", ".join(str(one) for one in column.categories[:8] if one not in (None, ""))
            yield {"name": name, "kind": "cell", "hint": some + "…" * (len(column.categories) > 8)}
        return
    for given in spec.inputs:
        if given.default_json or given.shape == ():
            yield _argument(given)
            continue
        if given.columns and len(spec.inputs) == 1:
            yield from ({"name": column, "kind": "number"} for column in given.columns)
            continue
        yield {
            "name": given.name,
            "kind": _KINDS[given.encoding],
            "shape": given.shape,
            "rate": given.sample_rate,
        }
    required = (given for given in spec.inputs if not given.default_json)
    sizes = (size for given in required for size in given.shape if isinstance(size, str))
    yield from ({"name": size, "kind": "number"} for size in dict.fromkeys(sizes))
    for option in TASKS[spec.task].options:
        if isinstance(value := spec.task_keys.get(option), int | float):
            yield {"name": option, "kind": "number", "value": value}
