"""Starting tasks, and waiting for them."""

import functools
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine, Generator
from contextvars import copy_context
from inspect import CO_COROUTINE
from typing import Any, Generic, TypeVar, TypeVarTuple, overload

from . import _library as lib
from ._boxes import YIELD
from ._driver import Driver, awaited, begin_wait, block, drivers, local, plain, this_driver
from ._errors import Cancelled, TaskCancelledError
from ._failure import Failure
from ._task import CREDIT, SUSPEND, WAITING, Task

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Ts = TypeVarTuple("Ts")

_first_watcher = threading.RLock()
_NESTING_COST = CREDIT // 8
_handled = sys.exception


class Future(Generic[T_co]):
    """A task's outcome. `spawn` makes one, and any thread may use it."""

    # The task's thread sets _value, clears _task and then reads _waiters. A watcher adds itself
    # and then reads _task. So one of them sees the other.
    __slots__ = ("__weakref__", "_task", "_value", "_waiters")
    _task: Task | None
    _value: Any
    _waiters: dict[Callable[[], object], None] | None

    def is_alive(self) -> bool:
        """False once the task has ended. It never waits, and runs nothing."""
        return self._task is not None

    def cancel(self) -> None:
        """From now on the task's waits raise `Cancelled`. Its body runs even if not yet started."""
        task = self._task
        if task is not None:
            task.driver.post(self._cancel_here)

    def result(self) -> T_co:
        """Waits for the task to end, and returns what it returned or raises what it raised.

        If the caller is cancelled meanwhile, so is the task, and the caller still waits for it.
        """
        if self._task is not None:
            block(self._join())
        if type(self._value) is Failure:
            raise self._error()
        return self._value  # type: ignore[no-any-return]

    def __await__(self) -> Generator[Any, None, T_co]:
        child = self._task
        if child is not None:
            try:
                driver: Driver = local.driver
            except AttributeError:
                driver = this_driver()
            parent = driver.current
            # A coroutine that has not started runs next, and here. Its smaller credit bounds the
            # depth, and it must not see an exception that its awaiter is handling.
            if (
                child.args is not None
                and child.driver is driver
                and not child.tangled
                and (send := child.send) is not None
                and (credit := parent.credit) > 0
                and _handled() is None
            ):
                parent.credit = credit - 1
                child.credit = credit - _NESTING_COST
                driver.current = child
                try:
                    request = child.context.run(send, None)
                except RecursionError:  # there was no room to start it, or to end it
                    child.args, child.send, request = None, child.recover, WAITING
                    child.order = YIELD
                    hash(child)
                driver.current = parent
                if request is not WAITING:
                    driver.requeue(child, request)
            if self._task is not None:
                yield from self._join().__await__()
        if type(self._value) is Failure:
            raise self._error()
        return self._value  # type: ignore[no-any-return]

    async def result_async(self) -> T_co:
        """The same as `await future`, which also works in asyncio."""
        return await self

    async def wait_async(self) -> None:
        """Waits for the task to end. Unlike `result`, it never cancels the task."""
        task = await begin_wait()
        while self._task is not None:
            await self._pause(task)
            if task.cancelled and self._task is not None:
                raise Cancelled

    wait = plain(wait_async)

    @property
    def name(self) -> str | None:
        """The name given to `spawn`, else the function's. None once the task has ended."""
        task = self._task
        return None if task is None else task.name

    def stack(self) -> traceback.StackSummary:
        """Where the task waits, outermost call first. Empty unless it is suspended."""
        task = self._task
        return traceback.StackSummary.extract(
            (frame, frame.f_lineno)
            for frame in ([] if task is None else task.frames())
            if frame.f_globals.get("__package__") != __package__
        )

    def __repr__(self) -> str:
        name = self.name
        return "<fern_task.Future, ended>" if name is None else f"<fern_task.Future of {name!r}>"

    def _cancel_here(self) -> None:
        from ._regions import cancel_task  # it needs this module

        if self._task is not None:
            cancel_task(self._task)

    def _error(self) -> BaseException:
        failure: Failure = self._value
        if not isinstance(failure.error, Cancelled):
            return failure.take()
        if this_driver().current.cancelled:
            return Cancelled()
        error = TaskCancelledError(f"task {failure.name!r} was cancelled")
        error.__cause__ = failure.take()
        return error

    def _watch(self, ended: Callable[[], object]) -> None:
        """Has `ended` called on the task's thread, unless the task has ended already."""
        if self._waiters is None:
            with _first_watcher:
                if self._waiters is None:
                    self._waiters = {}
        self._waiters[ended] = None

    def _unwatch(self, ended: Callable[[], object]) -> None:
        if self._waiters:
            self._waiters.pop(ended, None)

    def _notify(self) -> None:
        assert self._waiters is not None
        for ended in list(self._waiters):
            ended()
        self._waiters.clear()

    def _register(self, reactor: int) -> tuple[int, Callable[[], object]]:
        """A token that completes when the task has ended, and the watcher that completes it."""
        token = lib.reactor_register_remote(reactor)
        if (task := self._task) is not None and task.driver is this_driver():
            lib.replay_ignore_token(reactor, token)
        ended = functools.partial(lib.reactor_complete, reactor, token, 0)
        self._watch(ended)
        if self._task is None:
            ended()
        return token, ended

    async def _pause(self, waiter: Task) -> None:
        """Returns when the task has ended, or the waiter is interrupted."""
        task = self._task
        if task is None:
            return
        if task is waiter:
            raise RuntimeError("a task cannot wait for itself")
        if task.driver.closed and self._task is not None:
            raise RuntimeError(f"task {task.name!r} belongs to the parent process")
        ended: Callable[[], object] = waiter.interrupt
        try:
            if task.driver is waiter.driver:
                self._watch(ended)
                await waiter.park()
            else:
                token, ended = self._register(waiter.driver.reactor)
                waiter.claim(token)
                await SUSPEND
        finally:
            self._unwatch(ended)

    async def _join(self) -> None:
        waiter = this_driver().current
        if waiter.outside:
            from ._asyncio import join  # asyncio is slow to import

            await join(self)
            return
        while self._task is not None:
            if waiter.cancelled:
                self.cancel()
            await self._pause(waiter)
        if not waiter.cancelled:
            waiter.credit = waiter.driver.credit


@overload
def spawn(
    function: Callable[[*Ts], Coroutine[Any, Any, T]], /, *args: *Ts, name: str | None = None
) -> Future[T]: ...
@overload
def spawn(function: Coroutine[Any, Any, T], /, *, name: str | None = None) -> Future[T]: ...
@overload
def spawn(function: Callable[[*Ts], T], /, *args: *Ts, name: str | None = None) -> Future[T]: ...
def spawn(function: Any, /, *args: Any, name: str | None = None) -> Future[Any]:  # type: ignore[misc]
    """Starts `function(*args)`, plain or `async`, as a task of this thread.

    It runs whenever the thread waits, with a copy of the caller's context variables.
    """
    try:
        driver: Driver = local.driver
    except AttributeError:
        driver = this_driver()
    try:
        code = function.__code__
        is_coroutine = code is driver.coroutine_code
        if not is_coroutine and code.co_flags & CO_COROUTINE:
            is_coroutine, driver.coroutine_code = True, code
    except AttributeError:
        is_coroutine = isinstance(function, Coroutine) and not args
        if is_coroutine:
            function, args, name = awaited, (function,), name or _name_of(function)
        elif not callable(function):
            raise TypeError(f"spawn needs a function and its arguments, not {function!r}") from None
    try:
        task = driver.idle.pop()
    except IndexError:
        task = driver.new_task()
    if name is not None:
        if not isinstance(name, str):
            driver.idle.append(task)
            raise TypeError(f"a task's name must be a str, not {name!r}")
        task.given_name = name
        task.tangled = True
    future: Future[Any] = Future()
    future._task = task
    future._waiters = None
    task.function = function
    task.args = args
    task.context = copy_context()
    task.send = task.send_to_runner if is_coroutine else None
    task.future = future
    task.order = YIELD
    if hash(task):
        task.finish(None)
        task.args = None
        raise MemoryError
    if driver.current.outside and "asyncio" in sys.modules:
        from ._asyncio import attach

        attach(driver)
    return future


def _name_of(coroutine: object) -> str:
    return str(getattr(coroutine, "__qualname__", type(coroutine).__qualname__))


def current_task() -> Future[Any] | None:
    """The future of the task that is running, or None outside any."""
    return this_driver().current.future


def all_tasks() -> list[Future[Any]]:
    """The futures of the tasks that have not ended, on every thread."""
    futures = (task.future for driver in list(drivers) for task in list(driver.tasks))
    return [future for future in futures if future is not None]
