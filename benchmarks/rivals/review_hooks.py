import html
import re
from typing import Any

TAG = re.compile(r"<[^>]+>")


def preprocess(request: dict[str, Any]) -> dict[str, Any]:
    return {"data": " ".join(html.unescape(TAG.sub(" ", request["data"])).split())}


def postprocess(reply: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    return reply | {"letters": len(request["data"])}
