"""Resumes a thread's Python tasks, in the order in which the library wakes them."""

import ctypes
import errno
import functools
import sys
import threading
import types
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from contextvars import Context
from typing import Any, ParamSpec, TypeVar

from greenlet import GreenletExit, getcurrent, greenlet

from . import _library as lib
from . import _signals
from ._boxes import DROP, YIELD, Order, StepBox, Turns
from ._errors import Cancelled
from ._task import CREDIT, SUSPEND, WAITING, Task

T = TypeVar("T")
P = ParamSpec("P")

_MOST_IDLE_TASKS = 16384
_MOST_IDLE_WORKERS = 1024
_SIGNAL_RETRY = 50_000_000  # nanoseconds
_HUB_DEPTH = 12  # calls that the hub may make to end a task

drivers: "set[Driver]" = set()


class Driver:
    """A thread's batch. The thread's own code, the host, is step 0.

    Invariants:
      - Tasks run only while the host waits. Its stack is then the hub: coroutines run on it, and
        it starts every worker, so that no worker inherits another's depth.
      - A plain function that waits switches straight to the next task if that is a worker's too.
      - `current` is the task whose code is running, or `between`, which may not wait. That is the
        step which the library gives when no other has woken, and it sleeps.
      - Only `post` may be called from another thread.
    """

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.closed = False
        self.credit = 0 if lib.replay_seed(None) else CREDIT  # in a replay, every wait is a turn
        is_main = self.thread == threading.main_thread().ident
        self.signals = _signals.SignalGuard() if is_main else None
        self.reactor = lib.checked(lib.reactor_new())
        lib.checked(lib.batch_begin(self.reactor, lib.BATCH_INTERRUPTIBLE))
        self.spare_box = StepBox(self.reactor, 0)
        self.wait_order = Order(lib.ORDER_WAIT)
        self.sleep_order = Order(lib.ORDER_SLEEP)
        self.context = Context()
        self.coroutine_code: object = None  # of the coroutine function that was last spawned
        self.tasks: list[Task] = []
        self.idle: list[Task] = []
        self._spare_steps: list[int] = []
        self._workers: list[greenlet] = []
        self.hub = getcurrent()
        self.current = self.host = self.new_task()
        self.host.outside, self.host.credit, self.host_credit = True, 0, CREDIT
        self.between = self.own_step(self._sleep)
        self.turns = Turns(self.reactor, self.between.step)
        self._raised: BaseException | None = None
        self.stopping: BaseException | None = None
        self.loop: object = None  # the asyncio loop that gives these tasks their turns

        self._posts: deque[Callable[[], object]] = deque()
        self._bell = lib.Case(lib.CASE_ACQUIRE, 0, lib.checked(lib.semaphore_new(0)))
        self._mail = self.own_step(self._read_posts)
        self._read_posts()

        if self.signals is not None:
            self._signal_step = self.own_step(self._on_signal)
            self._watch_signals(self.signals)
        drivers.add(self)

    # ---- Steps ----

    def new_task(self) -> Task:
        if self._spare_steps:
            step = self._spare_steps.pop()
            task = self.tasks[step] = Task(self, step)
        else:
            task = Task(self, len(self.tasks))
            self.tasks.append(task)
        return task

    def own_step(self, woken: Callable[[], object]) -> Task:
        """A step that is no task: it calls a function each time that it wakes."""

        def send(_: None) -> object:
            self.current = self.between
            woken()
            return WAITING

        task = self.idle.pop() if self.idle else self.new_task()
        task.submit(DROP)
        task.send, task.context = send, self.context
        return task

    def release_step(self, task: Task) -> None:
        task.submit(DROP)
        task.send = task.context = None
        self.idle.append(task)

    def live_tasks(self) -> list[Task]:
        return [task for task in self.tasks if task.future is not None]

    def _trim(self) -> None:
        for task in self.idle[_MOST_IDLE_TASKS:]:
            task.submit(DROP)
            self.tasks[task.step] = self.between
            self._spare_steps.append(task.step)
            task.runner = task.send = task.send_to_runner = None
        del self.idle[_MOST_IDLE_TASKS:]

    # ---- The hub ----

    def _run(self) -> None:
        """Returns when the host's step wakes."""
        tasks, turns, host = self.tasks, self.turns, self.host
        task = self.current = tasks[hash(turns)]
        while True:
            send = task.send
            if send is None:
                if task is host:
                    return
                if task.future is not None:
                    (task.worker or self._hire(task)).switch()
                    task = self.current
                    continue
            elif (context := task.context) is not None:
                request = context.run(send, None)
                if request is None and not task.cancelled:
                    task = self.current = tasks[hash(task.yielder)]
                    continue
                if request is not WAITING:
                    self.requeue(task, request)
            task = self.current = tasks[hash(turns)]

    def requeue(self, task: Task, request: object) -> None:
        """For a coroutine that has yielded without giving the library an order."""
        if request is not None:
            task.throw_next(_foreign(request))
        elif task.cancelled:
            task.throw_next(Cancelled())
        task.submit(YIELD)

    def _sleep(self) -> None:
        if self.closed:
            raise self._raised or RuntimeError("this wait belongs to the parent process")
        if len(self.idle) > _MOST_IDLE_TASKS:
            self._trim()
        if self.signals is not None:
            self.signals.wrap_handlers()
        status = lib.reactor_wait(self.reactor)
        if status and status != -errno.EINTR:
            raise lib.error_for(status)

    # ---- Plain functions ----

    def pause(self) -> None:
        """Suspends the plain caller, whose order the library has, until its step wakes.

        If this raises, the caller drops its wait, and with no call of a Python function: the
        exception may be a RecursionError.
        """
        if self.current is self.host:
            self._drive()
            return
        task = self.current = self.tasks[hash(self.turns)]
        (task.worker or self.hub).switch()

    def _hire(self, task: Task) -> greenlet:
        worker = self._workers.pop() if self._workers else greenlet(self._work)
        worker.gr_context = task.context
        task.worker = worker
        return worker

    def _work(self) -> None:
        worker = getcurrent()
        while True:
            task = self.current
            args, task.args = task.args, None
            try:
                if type(task.function) is types.FunctionType:  # each open frame slows a switch
                    value = task.function(*args)
                else:
                    value = _signals.admit(task.function, *args)
                if type(value) is types.CoroutineType:
                    value = block(value)
            except BaseException as error:
                if self.closed and isinstance(error, GreenletExit):
                    raise
                task.worker, self.current = None, self.between
                task.fail(error)
            else:
                task.worker, self.current = None, self.between
                task.finish(value)
            value = args = worker.gr_context = None
            self.current = self.tasks[hash(self.turns)]
            if len(self._workers) >= _MOST_IDLE_WORKERS:
                worker.parent = self.hub
                return
            self._workers.append(worker)
            self.hub.switch()

    # ---- The host ----

    def _drive(self) -> None:
        host, signals = self.host, self.signals
        _require_headroom(_HUB_DEPTH)
        self.hub = getcurrent()
        hooks = sys.get_asyncgen_hooks()
        try:
            self.current = self.between
            sys.set_asyncgen_hooks(None, self._close_later)
            if signals is not None:
                signals.enter()
            try:
                self._run()
            except BaseException as error:
                # A handler that is not wrapped has raised, or the library has failed.
                if self.closed:
                    raise
                self.current = self.between
                self._raised = error
            if self._raised is not None:
                raised, self._raised = self._raised, None
                if isinstance(raised, KeyboardInterrupt | SystemExit):
                    self._stop_tasks(raised)
                raise raised
            if len(self.idle) > _MOST_IDLE_TASKS:
                self._trim()
        finally:
            self.current = host
            sys.set_asyncgen_hooks(*hooks)
            if signals is not None:
                signals.leave()

    def _close_later(self, generator: AsyncGenerator[Any, Any]) -> None:
        """An async generator that is dropped half way may wait as it closes, so it gets a task."""
        from ._future import spawn  # it needs this module

        self.post(lambda: spawn(awaited, generator.aclose(), name=f"closing {generator!r}"))

    def raise_in_host(self, error: BaseException) -> None:
        if error is not self.stopping and self._raised is None:
            self._raised = error
            self.host.interrupt()

    def _stop_tasks(self, reason: BaseException) -> None:
        """Cancels every task, and runs them until they end or the host is interrupted again."""
        self.stopping = reason
        try:
            while futures := [task.future for task in self.tasks if task.future is not None]:
                for future in futures:
                    future._watch(self.host.interrupt)
                    future.cancel()
                for task in self.live_tasks():  # a cancelled one may now wait for less
                    if task.cancelled:
                        task.interrupt()
                for future in futures:
                    while future._task is not None:
                        self.host.park()
                        self._run()
                        if self._raised is not None:
                            raised, self._raised = self._raised, None
                            for other in futures:
                                other._unwatch(self.host.interrupt)
                            raise raised
        finally:
            self.stopping = None

    def stop(self, patience: float | None) -> None:
        """Called by the host: ends every task. TimeoutError if they outlast `patience` seconds."""
        timer = self.own_step(lambda: self.raise_in_host(TimeoutError()))
        if patience is not None:
            timer.set_timer(lib.nanoseconds(patience))
        self._raised = reason = SystemExit()
        # Parked, so that no task runs before it is cancelled.
        self.host.park()
        self.host.interrupt()
        try:
            self._drive()
        except SystemExit as error:
            if error is not reason:
                raise
        finally:
            self.release_step(timer)

    def _watch_signals(self, signals: _signals.SignalGuard) -> None:
        self._signal_step.claim(
            lib.reactor_register_fd(self.reactor, signals.readable, lib.READABLE)
        )

    def _on_signal(self) -> None:
        assert self.signals is not None
        self.signals.drain()
        if self._signal_step.value < 0:  # there is no descriptor left for a poller
            self._signal_step.set_timer(_SIGNAL_RETRY)
        else:
            self._watch_signals(self.signals)
        try:
            _signals.admit(int)  # the handlers that were put off run here
        except BaseException as error:
            self.raise_in_host(error)

    # ---- Other threads ----

    def post(self, call: Callable[[], object]) -> None:
        """Makes the call on this driver's thread: at once from there, else when it next waits."""
        if self.closed:
            return
        if self.thread == threading.get_ident():
            call()
        else:
            self._posts.append(call)
            lib.semaphore_release(self._bell.handle)

    def _read_posts(self) -> None:
        self._mail.claim(lib.reactor_register_case(self.reactor, ctypes.byref(self._bell)))
        while self._posts:
            self._posts.popleft()()

    def close(self) -> None:
        """Gives back what the library holds. No task that is left will ever run."""
        self.closed = True
        # The reactor stays until its thread ends: in a forked child, the hub may still ask it.
        lib.batch_end(self.reactor)
        lib.batch_begin(self.reactor, 0)
        lib.semaphore_free(self._bell.handle)
        if self.signals is not None:
            self.signals.close()

    def dismiss_workers(self) -> None:
        while self._workers:
            worker = self._workers.pop()
            worker.parent = getcurrent()
            worker.throw()


# It holds `driver`. The hottest calls read it themselves, and fall back on `this_driver`.
local = threading.local()


def this_driver() -> Driver:
    """The calling thread's driver, which is made at its first use."""
    try:
        driver: Driver = local.driver
    except AttributeError:
        pass
    else:
        return driver
    from ._lifetime import ThreadEnd  # it needs this module

    driver = local.driver = Driver()
    local.end = ThreadEnd(driver)
    return driver


def _require_headroom(calls: int) -> None:
    if calls:
        _require_headroom(calls - 1)


def _foreign(request: object) -> TypeError:
    return TypeError(
        f"a fern_task task awaited {request!r}, which belongs to another event loop; "
        "use fern_task's own waits, or run that loop through fern_task.blocking"
    )


def block(operation: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end in the plain caller, which waits wherever the coroutine does."""
    try:
        driver = this_driver()
        task = driver.current
        if task.send is not None:
            task.require_plain()
    except BaseException:
        operation.close()
        raise
    if outside := task.outside:
        task.outside, task.credit = False, 0 if task.cancelled else driver.host_credit
    try:
        request = operation.send(None)
        while True:
            try:
                if request is None:
                    task.submit(YIELD)
                elif request is not WAITING:
                    raise _foreign(request)
                driver.pause()
                if request is None and task.cancelled:
                    raise Cancelled
            except BaseException as error:
                task.order = DROP
                hash(task)
                request = operation.throw(error)
            else:
                request = operation.send(None)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    except BaseException:  # a signal handler may have raised between an order and its pause
        task.order = DROP
        hash(task)
        raise
    finally:
        if outside:
            task.outside, task.credit, driver.host_credit = True, 0, task.credit


def plain(operation: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The plain form of an operation, which is written once, as its `_async` form."""

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return block(operation(*args, **kwargs))

    functools.update_wrapper(call, operation)
    call.__name__ = operation.__name__.removesuffix("_async")
    call.__qualname__ = operation.__qualname__.removesuffix("_async")
    return call


async def begin_wait() -> Task:
    """Every wait starts so: it raises if the caller is cancelled, and now and then yields."""
    task = this_driver().current
    task.credit -= 1
    if task.credit < 0:
        await task.checkpoint()
    return task


async def perform(task: Task, kind: int, handle: int, data: Any = None) -> None:
    """Waits until the library has carried out a case, in turn with every other waiter."""
    case = lib.Case(kind, 0, handle, None if data is None else ctypes.addressof(data))
    lib.checked(await task.wait(lib.reactor_register_case(task.driver.reactor, ctypes.byref(case))))


async def finish_order(task: Task, order: Order, value: int, answer: int) -> int:
    """Sees through a send, a receive or an acquire that the library has not done at once."""
    if answer == lib.again:
        await task.checkpoint()
        task.value, task.order = value, order
        answer = hash(task)
    if answer != lib.in_progress:
        return answer
    await SUSPEND
    return task.value


async def awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable
