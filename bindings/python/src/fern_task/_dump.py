"""Looking inside: Python's tasks, and the library's own account of the native ones."""

import ctypes
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

from . import _library as lib
from ._driver import Driver, drivers
from ._regions import Scope
from ._task import Task

_DEEPEST_INDENT = 40
_Receiver = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)


class Counters(NamedTuple):
    """See `counters`. All but the first are the library's, which knows only native tasks."""

    python_tasks: int
    tasks: int
    handles: int
    stacks: int
    idle_stacks: int
    threads: int
    spawns: int
    steals: int
    polls: int


def counters() -> Counters:
    """A snapshot of what is alive, and the totals of spawns, steals and polls."""
    native = lib.Counters(size=ctypes.sizeof(lib.Counters))
    lib.checked(lib.read_counters(ctypes.byref(native)))
    python_tasks = sum(len(driver.live_tasks()) for driver in list(drivers))
    return Counters(python_tasks, *(getattr(native, name) for name in Counters._fields[1:]))


def dump() -> str:
    """Each thread's scopes and tasks with their Python stacks, then the native tasks."""
    lines = [line for driver in list(drivers) for line in _describe_thread(driver)]
    native: list[bytes] = []
    lib.checked(lib.dump_to(_Receiver(lambda _, text, size: native.append(text)), None))
    return "\n".join([*lines, native[0].decode()])


def dump_on_signal(number: int) -> None:
    """Makes a signal write `dump()` to standard error. Call it as you would `signal.signal`."""
    signal.signal(number, lambda *_: print(dump(), file=sys.stderr, flush=True))


def _describe_thread(driver: Driver) -> Iterator[str]:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    roots = [driver.host, *(task for task in driver.live_tasks() if task.scope is None)]
    pending: list[tuple[Task | Scope, int]] = [(task, 0) for task in reversed(roots)]
    while pending:
        node, depth = pending.pop()
        below: list[Task | Scope]
        if isinstance(node, Scope):
            below = list(node._children.values())
            lines = ["scope; cancelled" if node._cancelled else "scope"]
        else:
            below = [*reversed(list(_scopes_of(node)))]
            is_host = node is driver.host
            title = f"thread {names.get(driver.thread)!r}" if is_host else f"task {node.name!r}"
            lines = _describe_task(node, title)
        yield from ("  " * min(depth, _DEEPEST_INDENT) + line for line in lines)
        pending.extend((child, depth + 1) for child in reversed(below))
    yield ""


def _scopes_of(task: Task) -> Iterator[Scope]:
    region = task.region
    while region is not None:
        if isinstance(region, Scope):
            yield region
        region = region._outer


def _describe_task(task: Task, title: str) -> list[str]:
    frames = _frames_of(task)
    if task is task.driver.current:
        state = "running"
    elif frames:
        state = "waits" + _waiting_call(frames)
    else:
        state = "not started"
    shown = [(frame, frame.f_lineno) for frame in frames if not _is_ours(frame)]
    stack = "".join(traceback.StackSummary.extract(shown).format()).splitlines()
    heading = f"{title}: {state}" + ("; cancelled" if task.cancelled else "")
    return [heading, *("  " + line for line in stack)]


def _is_ours(frame: FrameType) -> bool:
    return frame.f_globals.get("__package__") == __package__


def _frames_of(task: Task) -> list[FrameType]:
    """Outermost first. Coroutines run on top of the host's frames, beyond those of the hub."""
    driver = task.driver
    if task is not driver.host and task is not driver.current:
        return task.frames()
    innermost = sys._current_frames().get(driver.thread)
    if task is driver.host and task is not driver.current:
        innermost = driver.hub.gr_frame or innermost
    frames = [frame for frame, _ in traceback.walk_stack(innermost)][::-1] if innermost else []
    for at, frame in enumerate(frames):
        if frame.f_code is Driver._run.__code__:
            return frames[:at] if task is driver.host else frames[at:]
    return frames


def _waiting_call(frames: list[FrameType]) -> str:
    """Names the package's function that the innermost of the user's frames has called."""
    called = None
    for frame in reversed(frames):
        if not _is_ours(frame):
            break
        called = frame
    if called is None:
        return ""
    # A plain form is a wrapper around its operation.
    name = getattr(called.f_locals.get("operation"), "__qualname__", called.f_code.co_qualname)
    return " in " + name.removesuffix("_async").lstrip("_")
