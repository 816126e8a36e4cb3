"""Lets requests that come close together share a commit, whose cost hardly depends on its size."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

LONGEST_WAIT = 0.005  # seconds; in a flood of work, the disk then gets its share while the rest is scored
_QUIET_TURNS = 3  # of the event loop, in which it would have read and added a request that had come


class Gathering(Generic[T]):
    """Hands items over together, once the earlier ones are `done` and the event loop has no more to add.

    A lone item waits for no timer. Everything here runs on the event loop.
    """

    def __init__(self, hand_over: Callable[[list[T]], None]) -> None:
        self._hand_over = hand_over
        self._items: list[T] = []
        self._under_way = 0
        self._due = 0.0
        self._turns_left = 0

    def add(self, item: T) -> None:
        self._items.append(item)
        if len(self._items) == 1:
            self._due = time.monotonic() + LONGEST_WAIT
        elif time.monotonic() > self._due:
            self._flush()
        self._wait_for_quiet()

    def done(self) -> None:
        """Call it once for each item that was handed over."""
        self._under_way -= 1
        if self._items and not self._under_way:
            self._due = time.monotonic() + LONGEST_WAIT  # those just answered may come back at once
            self._wait_for_quiet()

    def _wait_for_quiet(self) -> None:
        if not self._turns_left:
            asyncio.get_running_loop().call_soon(self._count_turn)
        self._turns_left = _QUIET_TURNS

    def _count_turn(self) -> None:
        self._turns_left -= 1
        if self._turns_left:
            asyncio.get_running_loop().call_soon(self._count_turn)
        elif self._items and not self._under_way:
            self._flush()

    def _flush(self) -> None:
        self._under_way += len(self._items)
        self._hand_over(self._items)
        self._items = []
