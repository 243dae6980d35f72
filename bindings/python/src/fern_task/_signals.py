"""Keeps signals from being missed while the main thread sleeps, or from breaking a switch.

CPython's own handler only sets a flag, and writes to the wake-up descriptor. While the host waits,
that descriptor is a pipe that its driver watches, so a signal that lands just before a sleep ends
it. The Python handler runs later, between any two bytecodes. Inside this package, where an
exception could lose a task, it is put off: the flag is set again, until the handler lands in the
user's code or in `admit`.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import contextlib
import functools
import os
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from . import _library as lib

T = TypeVar("T")
Handler = Callable[[int, FrameType | None], object]

# Those whose handlers raise or cancel. `signal` wraps `_signal` in enums, at ten times the cost.
_GUARDED = tuple(
    getattr(_signal, "SIG" + name)
    for name in ("INT", "TERM", "HUP", "QUIT", "ALRM", "USR1", "USR2")
)


# Python code that this package calls in the middle of its work.
_CALLED = frozenset({"_weakrefset", "abc", "collections", "contextlib", "functools"})


def admit(function: Callable[..., T], *args: object) -> T:
    """Calls the user's code, which may be a C function that blocks. Handlers may run meanwhile."""
    return function(*args)


def _is_ours(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_globals.get("__name__") in _CALLED:
        frame = frame.f_back
    return (
        frame is not None
        and frame.f_globals.get("__package__") == __package__
        and frame.f_code is not admit.__code__
    )


class _Again(functools.partial[None]):
    """Calls itself as it is released, which is after the handler's last bytecode."""

    __del__ = functools.partial.__call__


class _Wrapped:
    def __init__(self, guard: "SignalGuard", handler: Handler) -> None:
        self.guard = guard
        self.handler = handler

    def __call__(self, number: int, frame: FrameType | None) -> object:
        if self.guard.active and _is_ours(frame):
            self.guard.echoes[number] += 1
            return _Again(_thread.interrupt_main, number)
        return admit(self.handler, number, frame)


class SignalGuard:
    """Outside `enter` and `leave`, the process's handlers and wake-up descriptor are untouched."""

    def __init__(self) -> None:
        self.readable, self._writable = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        lib.checked(lib.replay_ignore_fd(self.readable, True))
        self.active = False
        self.echoes: Counter[int] = Counter()  # bytes in the pipe that no real signal wrote
        self._handlers: list[object] = []
        self._displaced = -1

    def enter(self) -> None:
        self.active = True
        self.wrap_handlers()
        self._displaced = _signal.set_wakeup_fd(self._writable, warn_on_full_buffer=False)

    def wrap_handlers(self) -> None:
        """Also catches up with handlers that tasks have installed."""
        handlers = list(map(_signal.getsignal, _GUARDED))
        if handlers != self._handlers:
            for index, handler in enumerate(handlers):
                if callable(handler) and type(handler) is not _Wrapped:
                    handlers[index] = _Wrapped(self, handler)
                    _signal.signal(_GUARDED[index], handlers[index])
            self._handlers = handlers

    def drain(self) -> None:
        """Empties the pipe, into the descriptor of the event loop that it displaced."""
        with contextlib.suppress(BlockingIOError):
            for number in os.read(self.readable, 65536):
                if self.echoes[number]:
                    self.echoes[number] -= 1
                elif self._displaced >= 0:
                    os.write(self._displaced, bytes([number]))

    def leave(self) -> None:
        if not self.active:
            return
        _signal.set_wakeup_fd(self._displaced)
        if self._displaced >= 0:
            self.drain()
        self._displaced = -1
        handlers, self._handlers = self._handlers, []
        # From here a handler may raise. A wrapper that is left behind only passes signals on.
        self.active = False
        for number, handler in zip(_GUARDED, handlers, strict=False):
            if type(handler) is _Wrapped and _signal.getsignal(number) is handler:
                _signal.signal(number, handler.handler)

    def close(self) -> None:
        self._displaced = -1
        self.leave()
        lib.replay_ignore_fd(self.readable, False)
        os.close(self.readable)
        os.close(self._writable)
