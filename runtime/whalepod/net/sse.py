"""Server-sent events, from bytes. Text would split at U+2028, which JSON may hold raw."""

MAX_EVENT_BYTES = 16 * 1024 * 1024

_BOM = b"\xef\xbb\xbf"
_IGNORED_FIELDS = (b"event", b"id", b"retry")


class EventTooLarge(Exception):
    pass


class EventParser:
    """Takes a body in pieces cut anywhere, and gives the data of each event."""

    def __init__(self) -> None:
        self.stray = bytearray()
        """Lines that belong to no event: a server that does not stream sends plain JSON."""
        self.kept_alive = False
        """Whether a comment, or a blank line that ends no event, has come."""
        self._line = bytearray()
        self._data = bytearray()
        self._after_carriage_return = False
        self._first_line = True

    def feed(self, received: bytes) -> list[bytes]:
        if received and (self._after_carriage_return or b"\r" in received):
            received = self._with_plain_line_ends(received)
        *lines, unfinished = received.split(b"\n")
        if lines:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
            if self._first_line:
                lines[0], self._first_line = lines[0].removeprefix(_BOM), False
        self._line += unfinished
        events = self._events_in(lines)
        if len(self._line) + len(self._data) + len(self.stray) > MAX_EVENT_BYTES:
            raise EventTooLarge
        return events

    def _with_plain_line_ends(self, received: bytes) -> bytes:
        if self._after_carriage_return:
            received = received.removeprefix(b"\n")
        self._after_carriage_return = received.endswith(b"\r")
        return received.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def _events_in(self, lines: list[bytes]) -> list[bytes]:
        if not self._data and not len(lines) % 2 and not any(lines[1::2]):
            # Nearly every read is whole events of one line each.
            events = [line[6:] for line in lines[::2] if line[:6] == b"data: "]
            if len(events) * 2 == len(lines):
                return events
        events, data = [], self._data
        for line in lines:
            field, _, value = line.partition(b":")
            if field == b"data":
                data += value.removeprefix(b" ") + b"\n"
            elif not line and data:
                events.append(bytes(data[:-1]))
                data.clear()
            elif not field:
                self.kept_alive = True
            elif field == b"error":  # llama.cpp
                data += b'{"error":%s}\n' % value
            elif field not in _IGNORED_FIELDS:
                self.stray += line + b"\n"
        return events
