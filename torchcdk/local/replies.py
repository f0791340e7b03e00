"""What a reply says of the items of its batch."""

import json


def failed_items(reply: bytes) -> list[str]:
    """A line for each item that got an error. To Lambda, such a reply is a success."""
    if b'"error"' not in reply:
        return []
    try:
        items = json.loads(reply)["predictions"]
    except (ValueError, KeyError, TypeError):  # a hand-written handler may reply with anything
        return []
    return [
        f"item {number}: {error['type']}: {error['message']}"
        for number, item in enumerate(items if isinstance(items, list) else [], start=1)
        if isinstance(item, dict)
        and isinstance(error := item.get("error"), dict)
        and error.keys() >= {"type", "message"}
    ]
