"""Calls that block their thread.

They run on Python's own threads. The library's helpers run a call on a task's stack, where CPython
cannot tell how much is left.
"""

import contextlib
import contextvars
import functools
import os
import queue
import threading
from collections import deque
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _library as lib
from ._driver import plain, this_driver
from ._errors import Cancelled
from ._locks import Semaphore
from ._task import SUSPEND

T = TypeVar("T")
P = ParamSpec("P")

_MOST_THREADS = 512
_IDLE_SECONDS = 2.0
_REPLAY_PATIENCE = 1.0  # seconds


class _Call:
    def __init__(self, function: Callable[[], object], reactor: int) -> None:
        self.function = function
        self.reactor = reactor
        # The helper sets `ended` and then reads `token`. The caller does the reverse.
        self.ended = False
        self.token = 0
        self.running = threading.Lock()
        self.running.acquire()
        self.results: list[object] = []
        self.errors: list[BaseException] = []


class _Helpers:
    """Threads that start on demand and end when idle.

    `_idle` has an entry for each thread that no call has been promised to.
    """

    def __init__(self) -> None:
        self.permits = Semaphore(_MOST_THREADS)
        self._calls: queue.SimpleQueue[_Call] = queue.SimpleQueue()
        self._idle: deque[None] = deque()

    def start(self, call: _Call) -> None:
        """Takes over a permit."""
        try:
            if not self._claim_idle():
                threading.Thread(target=self._serve, name="fern_task.blocking", daemon=True).start()
        except BaseException:
            self.permits.release()
            raise
        self._calls.put(call)

    def _claim_idle(self) -> bool:
        with contextlib.suppress(IndexError):
            self._idle.pop()
            return True
        return False

    def _serve(self) -> None:
        while self._make_a_call() or not self._claim_idle():
            pass

    def _make_a_call(self) -> bool:
        try:
            call = self._calls.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            return False
        try:
            call.results.append(call.function())
        except BaseException as error:
            call.errors.append(error)
        self._idle.append(None)
        self.permits.release()
        call.ended = True
        call.running.release()
        lib.reactor_complete(call.reactor, call.token, 0)
        return True


_helpers = functools.cache(_Helpers)
os.register_at_fork(after_in_child=_helpers.cache_clear)


async def blocking_async(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls a function that blocks its thread on a helper thread, and parks only the caller.

    A cancelled caller still waits for the call, and sees its cancellation at its next wait.
    """
    if not callable(function):
        raise TypeError(f"blocking needs a function and its arguments, not {function!r}")
    driver, helpers = this_driver(), _helpers()
    task = driver.current
    bound = functools.partial(contextvars.copy_context().run, function, *args, **kwargs)
    call = _Call(bound, driver.reactor)
    await helpers.permits.acquire_async()
    helpers.start(call)
    # In a replay the call takes no time, unless it lasts so long that it may be waiting for a task.
    if lib.replay_seed(None):
        call.running.acquire(timeout=_REPLAY_PATIENCE)
    while not call.ended:
        if task.cancelled and driver.stopping is not None:
            raise Cancelled
        call.token = lib.reactor_register_remote(driver.reactor)
        task.claim(call.token)
        if call.ended:
            lib.reactor_complete(driver.reactor, call.token, 0)
        await SUSPEND
    if call.errors:
        raise call.errors.pop()
    return call.results.pop()  # type: ignore[return-value]


blocking = plain(blocking_async)
