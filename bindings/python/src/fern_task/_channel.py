"""Channels."""

import ctypes
import itertools
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from ctypes import byref, c_int64
from typing import Any, Generic, Self, TypeVar

from . import _library as lib
from ._boxes import Order
from ._driver import begin_wait, block, finish_order, local, perform, this_driver
from ._errors import Cancelled, ClosedError, WouldWaitError
from ._signals import admit
from ._task import SUSPEND, Task

T = TypeVar("T")

_MOST_AT_ONCE = 4096
_IN_PROGRESS = lib.in_progress
_try_send = lib.unconverted(lib.channel_try_send_many)
_try_receive = lib.unconverted(lib.channel_try_receive_many)


class BaseChannel(Generic[T]):
    """What is the same whether the items are objects or C values."""

    __slots__ = ("__weakref__", "_capacity", "_handle")

    def __init__(self, item_size: int, capacity: int | None) -> None:
        capacity = lib.UNBOUNDED if capacity is None else lib.bounded("capacity", capacity)
        self._capacity = capacity
        self._handle = lib.checked(lib.channel_new(item_size, capacity))

    def __del__(self, free: Any = lib.channel_free) -> None:
        free(getattr(self, "_handle", 0))

    def __reduce__(self) -> str:
        raise TypeError("a channel cannot be copied or pickled")

    def close(self) -> None:
        """Sends raise ClosedError from now on, and so do receives once the channel is empty."""
        lib.channel_close(self._handle)

    def length(self) -> int:
        """How many items have been sent and not received."""
        return lib.checked(lib.channel_length(self._handle))

    async def send_many_async(self, items: Iterable[T]) -> None:
        """Sends every item, in order.

        If the wait is cancelled or the channel closes, the exception's `sent` says how many went.
        """
        listed: list[T] = admit(list, items)
        sent = 0
        try:
            await begin_wait()
            while sent < len(listed):
                room = min(max(self._capacity - self.length(), 1), _MOST_AT_ONCE)
                moved = self._try_send_many(listed[sent : sent + room])
                if not moved:
                    await self.send_async(listed[sent])
                sent += moved or 1
        except BaseException as error:
            error.sent = sent  # type: ignore[attr-defined]
            raise

    async def receive_many_async(self, limit: int = _MOST_AT_ONCE) -> list[T]:
        """Waits for one item, then takes those that are there, up to `limit`."""
        limit = lib.bounded("limit", limit, 1)
        await begin_wait()
        items = self._try_receive_many(min(limit, _MOST_AT_ONCE)) or [await self.receive_async()]
        while len(items) < limit and (there := self.length()):
            try:
                items += self._try_receive_many(min(limit - len(items), there, _MOST_AT_ONCE))
            except ClosedError:  # another thread took them first
                break
        return items

    def send_many(self, items: Iterable[T]) -> None:
        """The plain form of `send_many_async`."""
        block(self.send_many_async(items))

    def receive_many(self, limit: int = _MOST_AT_ONCE) -> list[T]:
        """The plain form of `receive_many_async`."""
        return block(self.receive_many_async(limit))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            return self.receive()
        except ClosedError:
            raise StopIteration from None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        try:
            return await self.receive_async()
        except ClosedError:
            raise StopAsyncIteration from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def receive(self) -> T:
        raise NotImplementedError

    async def receive_async(self) -> T:
        raise NotImplementedError

    async def send_async(self, item: T) -> None:
        raise NotImplementedError

    def _try_send_many(self, items: list[T]) -> int:
        raise NotImplementedError

    def _try_receive_many(self, limit: int) -> list[T]:
        raise NotImplementedError


def _count(result: int) -> int:
    return 0 if result == lib.again else lib.checked(result)


def _refusal(status: int, state: str) -> BaseException:
    if status == lib.again:
        return WouldWaitError(f"the channel is {state}")
    return lib.error_for(status)


class Channel(BaseChannel[T]):
    """Carries objects between any tasks and threads, and serves its waiters oldest first.

    With no capacity it is unbounded; with 0, a send waits for a receive. A wait that is cancelled
    has had no effect. Iteration ends when the channel is closed and empty, and `with` closes it.
    """

    # The library's channel carries keys. An object is held under its key from before the send
    # until its receiver takes it. Items that are sent at once share a key, and are held in a deque.
    # The four single-item methods are the package's hottest, so their usual paths call none of it.
    __slots__ = ("_batches", "_held", "_id", "_keys", "_receive", "_send")

    def __init__(self, capacity: int | None = None) -> None:
        super().__init__(ctypes.sizeof(c_int64), capacity)
        self._id = c_int64(self._handle)
        self._keys = itertools.count()
        self._held: dict[int, T] = {}
        self._batches: dict[int, deque[T]] = {}
        self._send = Order(lib.ORDER_SEND, self._handle)
        self._receive = Order(lib.ORDER_RECEIVE, self._handle)

    def send(self, item: T) -> None:
        """Waits while the channel is full. Raises ClosedError if it is closed."""
        try:
            task: Task = local.driver.current
        except AttributeError:
            task = this_driver().current
        if task.cancelled or task.send is not None:
            block(task.checkpoint())
        task.value = key = next(self._keys)
        self._held[key] = item
        task.order = self._send
        if (status := hash(task)) != 0:
            block(self._finish_send(task, key, status))

    async def send_async(self, item: T) -> None:
        """The form of `send` for a coroutine."""
        try:
            task: Task = local.driver.current
        except AttributeError:
            task = this_driver().current
        if task.credit <= 0:
            await task.checkpoint()
        task.value = key = next(self._keys)
        self._held[key] = item
        task.order = self._send
        if (status := hash(task)) != 0:
            await self._finish_send(task, key, status)

    async def _finish_send(self, task: Task, key: int, status: int) -> None:
        try:
            lib.checked(await finish_order(task, self._send, key, status))
        except (Cancelled, ClosedError):
            del self._held[key]
            raise

    def receive(self) -> T:
        """Waits while the channel is empty. Raises ClosedError once it is closed as well."""
        try:
            task: Task = local.driver.current
        except AttributeError:
            task = this_driver().current
        if task.cancelled or task.send is not None:
            block(task.checkpoint())
        task.order = self._receive
        key = hash(task)
        if key < 0:
            if key == _IN_PROGRESS and task.worker is not None:
                driver = task.driver
                following = driver.current = driver.tasks[hash(driver.turns)]
                worker = following.worker
                (driver.hub if worker is None else worker).switch()
                key = task.value
            else:
                key = block(finish_order(task, self._receive, 0, key))
        try:
            return self._held.pop(key)
        except KeyError:
            pass
        return self._take(lib.checked(key), 1)[0]

    async def receive_async(self) -> T:
        """The form of `receive` for a coroutine."""
        try:
            task: Task = local.driver.current
        except AttributeError:
            task = this_driver().current
        if task.credit <= 0:
            await task.checkpoint()
        task.order = self._receive
        key = hash(task)
        if key < 0:
            if key == _IN_PROGRESS:
                await SUSPEND
                key = task.value
            else:
                key = await finish_order(task, self._receive, 0, key)
        try:
            return self._held.pop(key)
        except KeyError:
            pass
        return self._take(lib.checked(key), 1)[0]

    def try_send(self, item: T) -> None:
        """Sends at once, or raises WouldWaitError."""
        key = next(self._keys)
        self._held[key] = item
        if (moved := _try_send(self._id, byref(c_int64(key)), 1)) != 1:
            del self._held[key]
            raise _refusal(moved, "full")

    def try_receive(self) -> T:
        """Receives at once, or raises WouldWaitError."""
        cell = c_int64()
        if (moved := _try_receive(self._id, byref(cell), 1)) != 1:
            raise _refusal(moved, "empty")
        key = cell.value
        return self._held.pop(key) if key in self._held else self._take(key, 1)[0]

    def _take(self, key: int, count: int) -> list[T]:
        batch = self._batches[key]
        if count == len(batch):
            return list(self._batches.pop(key, batch))
        items = list(itertools.starmap(batch.popleft, itertools.repeat((), count)))
        if not batch:
            self._batches.pop(key, None)
        return items

    def _try_send_many(self, items: list[T]) -> int:
        key = next(self._keys)
        batch = self._batches[key] = deque(items)
        moved = lib.channel_try_send_many(
            self._handle, bytes(c_int64(key)) * len(items), len(items)
        )
        for _ in range(len(items) - max(moved, 0)):
            batch.pop()
        if not batch:
            self._batches.pop(key, None)
        return _count(moved)

    def _try_receive_many(self, limit: int) -> list[T]:
        buffer = bytearray(ctypes.sizeof(c_int64) * limit)
        count = _count(
            lib.channel_try_receive_many(self._handle, byref(c_int64.from_buffer(buffer)), limit)
        )
        keys = memoryview(buffer).cast("q")
        items: list[T] = []
        while len(items) < count:
            key = keys[len(items)]
            if key in self._held:
                items.append(self._held.pop(key))
            else:  # a batch goes in with one call, so its keys lie together
                end = bisect_left(keys, True, len(items), count, key=key.__ne__)
                items += self._take(key, end - len(items))
        return items


class NativeChannel(BaseChannel[Any]):
    """A channel of C values, which native tasks can use too. The methods are `Channel`'s.

    `item_type` is a ctypes type, such as `c_int64` or a Structure. Items are copied.
    """

    __slots__ = ("_type",)

    def __init__(self, item_type: type[Any], capacity: int | None = None) -> None:
        if not isinstance(item_type, type):
            raise TypeError(f"item_type must be a ctypes type, not {item_type!r}")
        _require_plain_data(item_type)
        size = lib.bounded("an item's size", ctypes.sizeof(item_type), 1, lib.MAX_ITEM_SIZE)
        super().__init__(size, capacity)
        self._type: Any = item_type

    @property
    def handle(self) -> int:
        """The id of the `fern_channel`. It is valid for as long as this object lives."""
        return self._handle

    def _pack(self, items: list[Any]) -> Any:
        packed = (self._type * len(items))(*items)
        for item, copy in zip(items, packed, strict=True):
            if isinstance(item, int) and isinstance(copy, int) and item != copy:
                raise ValueError(f"{item} does not fit in a {self._type.__name__}")
        return packed

    async def send_async(self, item: Any) -> None:
        """Waits while the channel is full. Raises ClosedError if it is closed."""
        packed = self._pack([item])
        task = await begin_wait()
        if not _count(lib.channel_try_send_many(self._handle, packed, 1)):
            await perform(task, lib.CASE_SEND, self._handle, packed)

    async def receive_async(self) -> Any:
        """Waits while the channel is empty. Raises ClosedError once it is closed as well."""
        packed = (self._type * 1)()
        task = await begin_wait()
        if not _count(lib.channel_try_receive_many(self._handle, packed, 1)):
            await perform(task, lib.CASE_RECEIVE, self._handle, packed)
        return packed[0]

    def try_send(self, item: Any) -> None:
        """Sends at once, or raises WouldWaitError."""
        if (moved := lib.channel_try_send_many(self._handle, self._pack([item]), 1)) != 1:
            raise _refusal(moved, "full")

    def try_receive(self) -> Any:
        """Receives at once, or raises WouldWaitError."""
        packed = (self._type * 1)()
        if (moved := lib.channel_try_receive_many(self._handle, packed, 1)) != 1:
            raise _refusal(moved, "empty")
        return packed[0]

    def send(self, item: Any) -> None:
        block(self.send_async(item))

    def receive(self) -> Any:
        return block(self.receive_async())

    def _try_send_many(self, items: list[Any]) -> int:
        return _count(lib.channel_try_send_many(self._handle, self._pack(items), len(items)))

    def _try_receive_many(self, limit: int) -> list[Any]:
        limit = min(limit, max(lib.channel_length(self._handle), 1))
        packed = (self._type * limit)()
        count = _count(lib.channel_try_receive_many(self._handle, packed, limit))
        return [packed[index] for index in range(count)]


def _require_plain_data(item_type: Any) -> None:
    """What such a pointer keeps alive would be freed while its copy is in the channel."""
    if issubclass(item_type, ctypes.py_object | ctypes.c_char_p | ctypes.c_wchar_p):
        raise TypeError(
            f"a {item_type.__name__} points into a Python object: "
            "use a Channel for objects, or c_void_p for memory that you keep alive"
        )
    if issubclass(item_type, ctypes.Array):
        _require_plain_data(item_type._type_)
    for field in getattr(item_type, "_fields_", ()):
        _require_plain_data(field[1])
