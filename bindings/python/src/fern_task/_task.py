"""A Python task: one step of its thread's reactor."""

import types
from collections.abc import Callable, Coroutine, Generator
from typing import TYPE_CHECKING, Any

from greenlet import greenlet

from . import _library as lib
from ._boxes import INTERRUPT, PARK, YIELD, Order, StepBox, Turns
from ._errors import Cancelled
from ._failure import Failure

if TYPE_CHECKING:
    from ._driver import Driver
    from ._future import Future
    from ._regions import Region, Scope

CREDIT = 256
WAITING = object()  # what a coroutine yields once the library has its order


class _Suspend:
    if TYPE_CHECKING:

        def __await__(self) -> Generator[object, None, None]: ...

    else:
        __await__ = (WAITING,).__iter__


SUSPEND = _Suspend()


class Task(StepBox):
    """The state of a step number. It is pooled, and serves one task after another.

    Invariants:
      - Only its driver's thread changes it.
      - Unless it is running or idle, it waits in the library, which alone decides when it runs.
      - One that is idle may still have a turn queued, which the hub passes over.
      - An interrupt ends any wait that is not complete. It is also how a parked task is woken.
      - While `cancelled` or `outside`, `credit` is not positive: each wait goes to `checkpoint`.
    """

    __slots__ = (
        "args",  # None once started
        "cancel_requested",
        "cancelled",  # requested, or by a region, and not shielded
        "context",
        "credit",  # waits that it may finish at once before the others get a turn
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
        "tangled",  # by a name, a region, a scope, a cancellation or a failure
        "worker",  # the greenlet of a plain function that has started
        "yielder",
    )

    def __init__(self, driver: "Driver", step: int) -> None:
        super().__init__(driver.reactor, step)
        self.yielder = Turns(driver.reactor, step, YIELD)
        self.driver = driver
        self.function: Any = None
        self.args: Any = None
        self.given_name: str | None = None
        self.context: Any = None
        self.future: Future[Any] | None = None
        self.scope: Scope | None = None
        self.region: Region | None = None
        self.credit = self.driver.credit
        self.cancelled = self.cancel_requested = self.outside = self.tangled = False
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
            args = self.args
            if args is not None:
                self.args = None
                try:
                    self.finish((yield from self.function(*args)))
                except BaseException as error:
                    if self.driver.closed and isinstance(error, GeneratorExit):
                        raise
                    self.fail(error)
                args = None
            yield WAITING

    def recover(self, _: None) -> object:
        """Takes the place of a runner that a RecursionError has ended."""
        self.runner = self._run_coroutines()
        self.send = self.send_to_runner = self.runner.send
        self.fail(RecursionError("maximum recursion depth exceeded"))
        return WAITING

    def fail(self, error: BaseException) -> None:
        self.tangled = True
        self.finish(Failure(error, self.name))

    def finish(self, value: object) -> None:
        future: Any = self.future
        future._value = value
        future._task = None
        if future._waiters is not None:
            future._notify()
        if self.tangled:
            self._untangle(value)
        self.future = self.function = self.context = None
        self.driver.idle.append(self)

    def _untangle(self, value: object) -> None:
        while self.region is not None:  # left open by a generator that was never finished
            self.region.abandon()
        if type(value) is Failure and isinstance(value.error, KeyboardInterrupt | SystemExit):
            self.driver.raise_in_host(value.take())
        if self.scope is not None:
            self.scope.remove(self, value)
        self.cancelled = self.cancel_requested = self.tangled = False
        self.given_name = None
        self.credit = self.driver.credit

    def submit(self, order: Order) -> None:
        self.order = order
        if status := hash(self):
            raise lib.error_for(status)

    def interrupt(self) -> None:
        # Not through itself as the box, which a signal handler might find half filled in.
        box = self.driver.spare_box
        box.step = self.step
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
        value = self.value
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
        self.credit = self.driver.credit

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
