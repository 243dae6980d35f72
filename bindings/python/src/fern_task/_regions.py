"""Timeouts, shields and scopes: the blocks that decide whether a task's waits are cancelled."""

from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import Any, Self, TypeVar, TypeVarTuple, overload

from . import _library as lib
from ._driver import block, this_driver
from ._errors import Cancelled
from ._failure import Failure
from ._future import Future, spawn
from ._task import Task

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def cancel_task(task: Task) -> None:
    if not task.cancel_requested:
        task.cancel_requested = task.tangled = True
        _spread(task)


def _spread(first: Task) -> None:
    """Carries a new cancellation inwards through a task's regions, and down into its scopes."""
    tasks = [first]
    for task in tasks:
        regions = []
        region = task.region
        while region is not None:
            regions.append(region)
            region = region._outer
        cancelled = task.cancel_requested
        for region in reversed(regions):
            cancelled = region._requested or (cancelled and not isinstance(region, Shield))
            if cancelled and not region._cancelled:
                region._cancelled = True
                if isinstance(region, Scope):
                    for child in region._children.values():
                        child.cancel_requested = True
                        tasks.append(child)
        if cancelled and not task.cancelled:
            task.cancelled = True
            task.credit = 0
            task.interrupt()


class Region:
    """A block of one task. Regions nest, and each can be entered once."""

    __slots__ = ("_cancelled", "_entered", "_outer", "_requested", "_task")

    def __init__(self) -> None:
        self._task: Task | None = None  # while open
        self._outer: Region | None = None
        self._entered = False
        self._requested = False  # it was cancelled itself
        self._cancelled = False  # itself or from outside

    def _open(self) -> Task:
        if self._entered:
            raise RuntimeError(f"a {type(self).__name__} can be entered only once")
        task = self._task = this_driver().current
        self._entered = task.tangled = True
        self._outer, task.region = task.region, self
        self._cancelled = task.cancelled = task.cancelled and not isinstance(self, Shield)
        if self._requested:
            _spread(task)
        return task

    def _cancel(self) -> None:
        if not self._requested:
            self._requested = True
            if self._task is not None:
                _spread(self._task)

    def _close(self) -> bool:
        """Reports whether the code outside the region is cancelled."""
        task, self._task = self._task, None
        if task is None:
            return False
        if task.region is self:
            task.region = self._outer
        else:
            # A generator has yielded inside the block. Take the block out from under the others.
            inner: Any = task.region
            while inner._outer is not self:
                inner._cancelled = False
                inner = inner._outer
            inner._outer, inner._cancelled = self._outer, False
            task.cancelled = False
            _spread(task)
        task.cancelled = task.cancel_requested if task.region is None else task.region._cancelled
        if task.cancelled:
            task.credit = 0
        return task.cancelled

    def abandon(self) -> None:
        self._close()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    def __enter__(self) -> Self:
        self._open()
        return self


class Shield(Region):
    """See `shield`."""

    __slots__ = ()

    def __exit__(self, *exception: object) -> None:
        self._close()

    async def __aexit__(self, *exception: object) -> None:
        self._close()


def shield() -> Shield:
    """`with shield():` hides cancellation and timeouts from outside, so that clean-up can wait."""
    return Shield()


class Timeout(Region):
    """See `timeout`."""

    __slots__ = ("_nanoseconds", "_timer")

    def __init__(self, seconds: float | None) -> None:
        super().__init__()
        self._nanoseconds = lib.FOREVER if seconds is None else lib.nanoseconds(seconds)
        self._timer: Task | None = None

    def __enter__(self) -> Self:
        task = self._open()
        if self._nanoseconds == 0:
            self._cancel()
        elif self._nanoseconds < lib.FOREVER:
            try:
                self._timer = task.driver.own_step(self._cancel)
                self._timer.set_timer(self._nanoseconds)
            except BaseException:
                self._close()
                raise
        return self

    def _close(self) -> bool:
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.driver.release_step(timer)
        return super()._close()

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if not self._close() and self._requested and isinstance(error, Cancelled):
            raise TimeoutError(f"timed out after {self._nanoseconds / 1e9:g} s") from error

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)


def timeout(seconds: float | None) -> Timeout:
    """`with timeout(seconds):` cancels the block's waits after that long, and raises TimeoutError.

    None is no limit.
    """
    return Timeout(seconds)


class Scope(Region):
    """See `concurrent`."""

    __slots__ = ("_children", "_failures", "_joining")

    def __init__(self) -> None:
        super().__init__()
        self._children: dict[int, Task] = {}
        self._failures: list[Failure] = []
        self._joining = False

    @overload
    def spawn(
        self,
        function: Callable[[*Ts], Coroutine[Any, Any, T]],
        /,
        *args: *Ts,
        name: str | None = None,
    ) -> Future[T]: ...
    @overload
    def spawn(
        self, function: Coroutine[Any, Any, T], /, *, name: str | None = None
    ) -> Future[T]: ...
    @overload
    def spawn(
        self, function: Callable[[*Ts], T], /, *args: *Ts, name: str | None = None
    ) -> Future[T]: ...
    def spawn(self, function: Any, /, *args: Any, name: str | None = None) -> Future[Any]:  # type: ignore[misc]
        """As `fern_task.spawn`, in this scope. Any task of the scope's thread may call it."""
        if self._task is None:
            raise RuntimeError("the scope is not open")
        if self._task.driver is not this_driver():
            raise RuntimeError("the scope belongs to another thread")
        future: Future[Any] = spawn(function, *args, name=name)
        child: Any = future._task
        child.scope = self
        child.tangled = True
        self._children[child.step] = child
        if self._cancelled:
            cancel_task(child)
        return future

    def cancel(self) -> None:
        """Cancels the scope's tasks and its block, which then ends quietly. Any thread may."""
        task = self._task
        if task is None:
            self._requested = True
        else:
            task.driver.post(self._cancel)

    def remove(self, child: Task, outcome: object) -> None:
        child.scope = None
        del self._children[child.step]
        if type(outcome) is Failure and not isinstance(outcome.error, Cancelled):
            self._failures.append(outcome)
            self._cancel()
        if self._joining and not self._children and self._task is not None:
            self._task.interrupt()

    def abandon(self) -> None:
        self._cancel()
        self._close()

    async def _join(self) -> None:
        task = self._task
        assert task is not None
        task.require_driven()
        self._joining = True
        try:
            while self._children and not task.driver.closed:
                await task.park()
        finally:
            self._joining = False

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if self._task is not this_driver().current or isinstance(error, GeneratorExit):
            self.abandon()  # a generator is being finalized, or the process has forked
            return False
        interruption = None
        try:
            if error is not None:
                self._cancel()
            try:
                await self._join()
            except BaseException as raised:  # by a signal handler, in the host
                interruption = raised
                self._cancel()
                await self._join()
        finally:
            cancelled_outside = self._close()
        if interruption is not None:
            raise interruption
        if isinstance(error, KeyboardInterrupt | SystemExit):
            return False
        errors = {id(failure.error): failure.take() for failure in self._failures}
        self._failures.clear()
        if error is not None and not isinstance(error, Cancelled):
            errors.setdefault(id(error), error)
        if errors:
            raise BaseExceptionGroup(
                "errors in a concurrent block", list(errors.values())
            ) from None
        if cancelled_outside and error is None:
            raise Cancelled
        return self._requested and not cancelled_outside

    def __enter__(self) -> Self:
        this_driver().current.require_plain()
        return super().__enter__()

    async def __aenter__(self) -> Self:
        this_driver().current.require_driven()
        return super().__enter__()

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if self._task is not this_driver().current:
            self.abandon()
            return False
        return block(self.__aexit__(kind, error, traceback))


def concurrent() -> Scope:
    """`with concurrent() as scope:` ends only when every task of `scope.spawn` has.

    The first exception, of a task or of the block, cancels the rest. All come out in an
    ExceptionGroup. A coroutine uses `async with`.
    """
    return Scope()
