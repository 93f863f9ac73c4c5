"""What was put in last, within a bound."""

import math
import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Safe to use from several threads. The oldest go first, and what is over the bound alone is not kept."""

    def __init__(self, max_size: int, max_count: float = math.inf) -> None:
        self._max_size, self._max_count = max_size, max_count
        self._lock = threading.RLock()
        self._oldest_first: dict[str, tuple[T, int]] = {}
        self._size = 0

    def get(self, key: str) -> T | None:
        return self._oldest_first.get(key, (None, 0))[0]

    def put(self, key: str, value: T, size: int) -> None:
        with self._lock:
            self.drop(key)
            if size <= self._max_size:
                self._oldest_first[key] = value, size
                self._size += size
            while self._size > self._max_size or len(self._oldest_first) > self._max_count:
                self.drop(next(iter(self._oldest_first)))

    def drop_all(self, prefix: str) -> None:
        with self._lock:
            for key in [key for key in self._oldest_first if key.startswith(prefix)]:
                self.drop(key)

    def drop(self, key: str) -> None:
        with self._lock:
            self._size -= self._oldest_first.pop(key, (None, 0))[1]
