"""The keys that a front door's results can have, so that no two doors share one."""

import re
from dataclasses import dataclass

from aws_cdk import aws_sqs as sqs

from torchcdk.constructs.storage import Folder

_PART_OF_AN_ID = re.compile("[0-9a-f-]{0,36}")


@dataclass(frozen=True)
class KeySpace:
    """The keys in `folder` that end in `ending`."""

    folder: Folder
    ending: str = ""
    ids_of: sqs.IQueue | None = None
    """If given, what lies between the two is the id of one of this queue's messages."""

    def meets(self, other: "KeySpace") -> bool:
        ends_alike = self.ending.endswith(other.ending) or other.ending.endswith(self.ending)
        if not (ends_alike and self.folder.overlaps(other.folder)):
            return False
        if self.ids_of and other.ids_of:  # SQS gives no two messages the same id
            same_queue = self.ids_of.queue_arn == other.ids_of.queue_arn
            return same_queue and self.folder.prefix == other.folder.prefix
        return self._has_room_for(other) and other._has_room_for(self)

    def _has_room_for(self, other: "KeySpace") -> bool:
        beyond = other.folder.prefix[len(self.folder.prefix) :] + other.ending[: -len(self.ending)]
        return self.ids_of is None or bool(_PART_OF_AN_ID.fullmatch(beyond))
