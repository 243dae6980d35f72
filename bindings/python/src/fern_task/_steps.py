"""The plain step API: state machines over a reactor of their own."""

import contextlib
import ctypes
import errno
import functools
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeAlias, TypeVar

from . import _library as lib
from ._channel import BaseChannel
from ._driver import begin_wait, plain, this_driver
from ._errors import DryError
from ._future import Future
from ._native import call_waiting
from ._signals import admit
from ._sockets import HasFileno, Socket, descriptor_of

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Done(Generic[T]):
    """A step that has finished."""

    result: T


@dataclass(frozen=True, slots=True)
class Wait(Generic[T]):
    """A step that goes on with `resume(value)` when its token completes.

    If it is abandoned instead, its token is withdrawn and `drop()` is called.
    """

    token: int
    resume: "Callable[[int], Step[T]]"
    drop: Callable[[], object] | None = None


Step: TypeAlias = Done[T] | Wait[T]


def _value(value: int) -> int:
    return lib.bounded("value", value, -(2**63))


def _token(token: int) -> int:
    return lib.bounded("token", token)


def _events(events: int) -> int:
    return lib.bounded("events", events, 1, 3)


class Reactor:
    """Hands out tokens, and reports `(token, value)` as each completes. It belongs to its thread.

    Values are 64-bit integers. A source that fails delivers a negative status, such as TIMED_OUT.
    """

    def __init__(self) -> None:
        self._driver = this_driver()
        self._handle = lib.checked(lib.reactor_new())
        self._busy = False
        self._watched: dict[int, Callable[[], None]] = {}  # how each future's token stops watching

    def close(self) -> None:
        """Withdraws every pending token."""
        if self._handle:
            with self._exclusively():
                lib.checked(lib.reactor_free(self._handle))
                self._handle = 0
                self._forget(list(self._watched))

    def __del__(self, free: Any = lib.reactor_free) -> None:
        if handle := getattr(self, "_handle", 0):
            self._forget(list(self._watched))
            self._driver.post(lambda: free(handle))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a Reactor cannot be copied or pickled")

    def _issued(self, token: int) -> int:
        if not token:
            self.pending()  # raises, if the reactor is closed or is another thread's
            raise MemoryError
        return token

    def register(self, value: int) -> int:
        """A token whose completion, `value`, is queued already."""
        return self._issued(lib.reactor_register(self._handle, _value(value)))

    def register_timer(self, seconds: float, value: int = 0) -> int:
        """Delivers `value`, no sooner than this from now."""
        return self._issued(
            lib.reactor_register_timer(self._handle, lib.nanoseconds(seconds), _value(value))
        )

    def register_fd(self, file: int | HasFileno, events: int) -> int:
        """Delivers the ready events of a descriptor or a Socket, once."""
        if isinstance(file, Socket):
            token = lib.reactor_register_socket(self._handle, file._handle, _events(events))
        else:
            token = lib.reactor_register_fd(self._handle, descriptor_of(file), _events(events))
        return self._issued(token)

    def register_future(self, future: Future[Any]) -> int:
        """Delivers 0 when the task has ended. Its `result()` then returns at once."""
        if not isinstance(future, Future):
            raise TypeError(f"expected a Future, not {future!r}")
        self.pending()
        token, watcher = future._register(self._handle)
        self._watched[token] = functools.partial(future._unwatch, watcher)
        return self._issued(token)

    def _forget(self, tokens: Iterable[int]) -> None:
        """For tokens that are no longer pending: a future may outlive any number of them."""
        for token in self._watched.keys() & tokens if self._watched else ():
            self._watched.pop(token)()

    def register_channel(self, channel: BaseChannel[Any], events: int) -> int:
        """Delivers the ready events when `try_receive` (READABLE) or `try_send` is worth a call."""
        if not isinstance(channel, BaseChannel):
            raise TypeError(f"expected a channel, not {channel!r}")
        return self._issued(
            lib.reactor_register_channel(self._handle, channel._handle, _events(events))
        )

    def set_timeout(self, token: int, seconds: float) -> None:
        """Unless the token has completed by then, it is withdrawn and delivers TIMED_OUT."""
        when = min(lib.now() + lib.nanoseconds(seconds), lib.FOREVER)
        lib.checked(lib.reactor_set_deadline(self._handle, _token(token), when))

    def withdraw(self, token: int) -> None:
        """Forgets a pending token, complete or not."""
        lib.checked(lib.reactor_withdraw(self._handle, _token(token)))
        self._forget([token])

    def pending(self) -> int:
        """How many tokens are registered and not yet drained."""
        return lib.checked(lib.reactor_pending(self._handle))

    async def poll_async(self) -> list[tuple[int, int]]:
        """Drains completions, oldest first. It waits only if every pending token is in flight."""
        with self._exclusively():
            await begin_wait()
            while lib.reactor_try_wait(self._handle) == lib.again:
                await self._changed()
            room = max(self.pending(), 1)
            tokens, values = array("Q", bytes(8 * room)), array("q", bytes(8 * room))
            count = lib.checked(
                lib.reactor_poll(
                    self._handle, tokens.buffer_info()[0], values.buffer_info()[0], room
                )
            )
            self._forget(tokens[:count])
            return list(zip(tokens[:count], values[:count], strict=True))

    poll = plain(poll_async)

    async def _changed(self) -> None:
        lib.checked(ctypes.c_int32(await call_waiting(lib.reactor_wait, self._handle)).value)

    @contextlib.contextmanager
    def _exclusively(self) -> Iterator[None]:
        self.pending()
        if self._busy:
            raise RuntimeError("the reactor is being polled or run already")
        self._busy = True
        try:
            yield
        finally:
            self._busy = False


class _Batch(Generic[T]):
    """Steps in the library's hands. Each that waits is resumed or dropped, exactly once."""

    def __init__(self, reactor: Reactor, steps: Iterable[Step[T]]) -> None:
        if not isinstance(reactor, Reactor):
            raise TypeError(f"expected a Reactor, not {reactor!r}")
        self.reactor = reactor
        self.steps = [_require_step(step) for step in steps]
        self.waiting: dict[int, Wait[T]] = {}
        self._orders = array("q")

    def _note(self, index: int, step: Step[T]) -> None:
        self.steps[index] = step
        if isinstance(step, Wait):
            self.waiting[index] = step
            self._orders.extend((lib.ORDER_WAIT, index, step.token))

    async def drive(self, flags: int, first_only: bool) -> int | None:
        """Runs until every step is Done, or the first is; then gives that one's index."""
        handle = self.reactor._handle
        with self.reactor._exclusively():
            lib.checked(lib.batch_begin(handle, flags))
            try:
                for index, step in enumerate(self.steps):
                    self._note(index, step)
                await begin_wait()
                if first_only and len(self.waiting) < len(self.steps):
                    return next(i for i in range(len(self.steps)) if i not in self.waiting)
                return await self._rounds(first_only)
            finally:
                lib.batch_end(handle)
                for token in self._orders[2::3]:  # never handed over
                    lib.reactor_withdraw(handle, token)
                self.reactor._forget(step.token for step in self.waiting.values())
                with contextlib.ExitStack() as drops:  # all are called, whichever raise
                    for index in sorted(self.waiting, reverse=True):
                        if (drop := self.waiting[index].drop) is not None:
                            drops.callback(drop)

    async def _rounds(self, first_only: bool) -> int | None:
        woken = array("q", bytes(16 * len(self.steps)))
        request = lib.Round(self.reactor._handle, None, 0, woken.buffer_info()[0], len(self.steps))
        request.flags = lib.ROUND_NO_WAIT
        while self.waiting:
            request.orders = self._orders.buffer_info()[0]
            request.order_count = len(self._orders) // 3
            count = lib.batch_round(ctypes.byref(request))
            if count == lib.DRY:
                break
            lib.checked(count)
            del self._orders[:]
            for index, value in zip(woken[: 2 * count : 2], woken[1 : 2 * count : 2], strict=True):
                woke = self.waiting.pop(index)
                if value != -errno.EBUSY:  # else the token is another step's
                    self.reactor._forget([woke.token])
                step = _require_step(admit(woke.resume, value))
                self._note(index, step)
                if first_only and isinstance(step, Done):
                    return index
            if count == 0:
                await self.reactor._changed()
            elif self.waiting:
                await begin_wait()
        return None


def _require_step(step: Step[T]) -> Step[T]:
    if isinstance(step, Wait):
        _token(step.token)
    elif not isinstance(step, Done):
        raise TypeError(f"a step is Done or Wait, not {step!r}")
    return step


async def run_async(reactor: Reactor, steps: Iterable[Step[T]]) -> list[T]:
    """Resumes each step as its token completes, until all are Done. Results are in step order.

    On cancellation, or if a step raises, the steps that wait are dropped.
    """
    batch = _Batch(reactor, steps)
    await batch.drive(0, first_only=False)
    results: list[Any] = [step.result if isinstance(step, Done) else -1 for step in batch.steps]
    if batch.waiting:
        raise DryError(results)
    return results


async def select_async(reactor: Reactor, steps: Iterable[Step[T]]) -> tuple[int, T]:
    """Runs until the first step is Done, and gives its index and result. The rest are dropped.

    A step that is Done already wins at once. In a tie, the lowest index wins.
    """
    batch = _Batch(reactor, steps)
    index = await batch.drive(lib.BATCH_BY_INDEX, first_only=True)
    if index is None:
        raise DryError((-1, -1))
    winner: Any = batch.steps[index]
    return index, winner.result


run = plain(run_async)
select = plain(select_async)
