"""Tasks for Python on the fern-task runtime: plain functions and coroutines, side by side.

Each call that waits has two forms: `name(...)` for a plain function or a thread, and
`await name_async(...)` for a coroutine.
"""

from . import _lifetime as _lifetime
from ._blocking import blocking, blocking_async
from ._channel import Channel, NativeChannel
from ._dump import Counters, counters, dump, dump_on_signal
from ._errors import (
    Cancelled,
    ClosedError,
    DryError,
    NativeError,
    TaskCancelledError,
    WouldWaitError,
)
from ._future import Future, all_tasks, current_task, spawn
from ._library import READABLE, TIMED_OUT, WRITABLE
from ._locks import Condition, Event, Lock, Semaphore
from ._native import include_path, library_path, spawn_native
from ._regions import Scope, Shield, Timeout, concurrent, shield, timeout
from ._replay import replay, replay_ignoring, replay_seed
from ._sockets import (
    Socket,
    SocketFile,
    bind_datagram,
    bind_datagram_async,
    connect,
    connect_async,
    connect_datagram,
    connect_datagram_async,
    listen,
    listen_async,
    wait_fd,
    wait_fd_async,
)
from ._steps import Done, Reactor, Step, Wait, run, run_async, select, select_async
from ._time import now, sleep, sleep_async

__all__ = [
    "READABLE",
    "TIMED_OUT",
    "WRITABLE",
    "Cancelled",
    "Channel",
    "ClosedError",
    "Condition",
    "Counters",
    "Done",
    "DryError",
    "Event",
    "Future",
    "Lock",
    "NativeChannel",
    "NativeError",
    "Reactor",
    "Scope",
    "Semaphore",
    "Shield",
    "Socket",
    "SocketFile",
    "Step",
    "TaskCancelledError",
    "Timeout",
    "Wait",
    "WouldWaitError",
    "all_tasks",
    "bind_datagram",
    "bind_datagram_async",
    "blocking",
    "blocking_async",
    "concurrent",
    "connect",
    "connect_async",
    "connect_datagram",
    "connect_datagram_async",
    "counters",
    "current_task",
    "dump",
    "dump_on_signal",
    "include_path",
    "library_path",
    "listen",
    "listen_async",
    "now",
    "replay",
    "replay_ignoring",
    "replay_seed",
    "run",
    "run_async",
    "select",
    "select_async",
    "shield",
    "sleep",
    "sleep_async",
    "spawn",
    "spawn_native",
    "timeout",
    "wait_fd",
    "wait_fd_async",
]
