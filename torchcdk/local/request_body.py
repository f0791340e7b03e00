"""Reads the body of an HTTP/1.1 request, which `http.server` leaves to its user."""

from email.message import Message
from io import BufferedReader

import h11


class RequestBody:
    """Raises h11.RemoteProtocolError if where the body ends cannot be told."""

    def __init__(self, headers: Message) -> None:
        framing = "".join(
            f"{name}: {value}\r\n"
            for name in ("Content-Length", "Transfer-Encoding")
            for value in headers.get_all(name, [])
        )
        self._parser = h11.Connection(h11.SERVER)
        # `http.server` has read the real head, and unlike h11 it takes one that has no Host.
        self._parser.receive_data(f"POST / HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n".encode())
        head = self._parser.next_event()
        assert isinstance(head, h11.Request)
        self.declared_length = int(dict(head.headers).get(b"content-length", 0))

    def read(self, stream: BufferedReader, limit: int) -> bytes | None:
        """The body, or None if it reaches `limit`. It is read to its end either way."""
        body, peeked = bytearray(), 0
        while not isinstance(event := self._parser.next_event(), h11.EndOfMessage):
            if not isinstance(event, h11.Data):
                stream.read(peeked)
                self._parser.receive_data(data := stream.peek())
                peeked = len(data)
            elif len(body) < limit:
                body += event.data
        # What follows the body is the next request, and stays in the stream.
        stream.read(peeked - len(self._parser.trailing_data[0]))
        return bytes(body) if len(body) < limit else None
