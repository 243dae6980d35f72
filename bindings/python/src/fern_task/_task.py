"""A Python task: one step of its thread's reactor."""

import types
from collections.abc import Callable, Coroutine, Generator
from contextvars import Context
from typing import TYPE_CHECKING, Any

from greenlet import greenlet

from . import _library as lib
from ._boxes import INTERRUPT, PARK, YIELD, Order, StepBox
from ._errors import Cancelled
from ._failure import Failure

if TYPE_CHECKING:
    from ._driver import Driver
    from ._future import Future
    from ._regions import Region, Scope

CREDIT = 64  # waits that a task may finish at once before the others get a turn
WAITING = object()  # what a coroutine yields once the library has its order


class _Suspend:
    if TYPE_CHECKING:

        def __await__(self) -> Generator[object, None, None]: ...

    else:
        __await__ = (WAITING,).__iter__


SUSPEND = _Suspend()


class Task:
    """The state of a step number. It is pooled, and serves one task after another.

    Invariants:
      - Only its driver's thread changes it.
      - Unless it is running or idle, it waits in the library, which alone decides when it runs.
      - An interrupt ends any wait that is not complete. It is also how a parked task is woken.
      - While `cancelled`, `credit` is not positive, so that each wait goes through `checkpoint`.
    """

    __slots__ = (
        "args",  # None once started
        "box",
        "cancel_requested",
        "cancelled",  # requested, or by a region, and not shielded
        "context",
        "credit",
        "driver",
        "function",
        "future",  # None if idle, and for the driver's own steps
        "given_name",
        "outside",  # the host, except while it is in a plain wait
        "region",  # the innermost
        "runner",
        "scope",
        "send",  # resumes a coroutine; None for a plain function and the host
        "send_to_runner",
        "worker",  # the greenlet of a plain function that has started
    )

    def __init__(self, driver: "Driver", step: int) -> None:
        self.driver = driver
        self.box = StepBox(driver.reactor, step)
        self.function: Any = None
        self.args: Any = None
        self.given_name: str | None = None
        self.context: Context = driver.context
        self.future: Future[Any] | None = None
        self.scope: Scope | None = None
        self.region: Region | None = None
        self.credit = CREDIT
        self.cancelled = self.cancel_requested = self.outside = False
        self.worker: greenlet | None = None
        self.runner: Any = self._run_coroutines()
        self.send_to_runner: Any = self.runner.send
        self.send: Callable[[None], object] | None = None

    @property
    def name(self) -> str:
        if self.given_name is not None:
            return self.given_name
        return str(getattr(self.function, "__qualname__", type(self.function).__qualname__))

    @types.coroutine
    def _run_coroutines(self) -> Generator[object, None, None]:
        # Ending a coroutine here, and not in `send`, saves raising StopIteration.
        while True:
            args, self.args = self.args, None
            try:
                value = yield from self.function(*args)
            except BaseException as error:
                if self.driver.closed and isinstance(error, GeneratorExit):
                    raise
                value = Failure(error, self.name)
            self.finish(value)
            value = args = None
            yield WAITING

    def recover(self, _: None) -> object:
        """Takes the place of a runner that a RecursionError has ended."""
        self.runner = self._run_coroutines()
        self.send_to_runner = self.runner.send
        self.finish(Failure(RecursionError("maximum recursion depth exceeded"), self.name))
        return WAITING

    def finish(self, value: object) -> None:
        driver = self.driver
        driver.current = driver.between  # finalizers may run from here on, and must not wait
        while self.region is not None:  # left open by a generator that was never finished
            self.region.abandon()
        future: Any = self.future
        future._value = value
        future._task = None
        if future._waiters is not None:
            future._notify()
        if type(value) is Failure and isinstance(value.error, KeyboardInterrupt | SystemExit):
            driver.raise_in_host(value.take())
        if self.scope is not None:
            self.scope.remove(self, value)
        if self.cancel_requested:
            self.cancelled = self.cancel_requested = False
        self.future = self.function = None
        self.context = driver.context
        driver.idle.append(self)

    def submit(self, order: Order) -> None:
        box = self.box
        box.order = order
        if status := hash(box):
            raise lib.error_for(status)

    def interrupt(self) -> None:
        # Not through its own box, which a signal handler might find half filled in.
        box = self.driver.spare_box
        box.step = self.box.step
        box.order = INTERRUPT
        hash(box)

    def park(self) -> _Suspend:
        """Await this to wait for an interrupt, whether cancelled or not."""
        self.submit(PARK)
        return SUSPEND

    def claim(self, token: int) -> None:
        """Makes the step wait on a token that has just been registered."""
        if not token:
            raise MemoryError
        order = self.driver.wait_order
        order.argument = token
        self.submit(order)

    def set_timer(self, nanoseconds: int) -> None:
        order = self.driver.sleep_order
        order.argument = nanoseconds
        self.submit(order)

    async def wait(self, token: int) -> int:
        """Follows a checkpoint. Gives what the token delivers, which may be a status."""
        self.claim(token)
        await SUSPEND
        value = self.driver.turns.value
        if value == lib.CANCELLED:
            raise Cancelled
        return value

    async def checkpoint(self) -> None:
        """Lets the others run, even when cancelled: a task that swallows that starves nobody."""
        self.require_driven()
        self.submit(YIELD)
        await SUSPEND
        if self.cancelled:
            raise Cancelled
        self.credit = CREDIT

    def require_driven(self) -> None:
        if self.outside:
            raise RuntimeError(
                "this is awaited outside any fern_task task; "
                "from asyncio, await fern_task.spawn(function, *args)"
            )

    def require_plain(self) -> None:
        if self is self.driver.between:
            raise RuntimeError("a signal handler or a finalizer cannot wait between tasks")
        if self.send is not None:
            raise RuntimeError(
                "a coroutine cannot make a plain wait: await the call's _async form, "
                "or spawn the plain function as a task and await that"
            )

    def throw_next(self, error: BaseException) -> None:
        """Makes a coroutine's next turn raise."""

        def throw(_: None) -> object:
            self.send = self.send_to_runner
            return self.runner.throw(error)

        self.send = throw

    def frames(self) -> list[types.FrameType]:
        """Where a suspended task stands, outermost frame first."""
        frames = []
        frame = None if self.worker is None else self.worker.gr_frame
        while frame is not None:
            frames.append(frame)
            frame = frame.f_back
        frames.reverse()
        link: Coroutine[Any, Any, Any] | None = self.runner.gi_yieldfrom
        while frame := getattr(link, "cr_frame", None) or getattr(link, "gi_frame", None):
            frames.append(frame)
            link = getattr(link, "cr_await", None) or getattr(link, "gi_yieldfrom", None)
        return frames
