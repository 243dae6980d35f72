"""Locks that park the task. All work across threads, and serve their waiters oldest first."""

from collections import OrderedDict
from ctypes import c_int64
from typing import Any

from . import _library as lib
from ._boxes import Order, StepBox
from ._driver import begin_wait, block, finish_order, perform, plain, this_driver
from ._regions import shield
from ._task import Task

_set = lib.unconverted(lib.event_set)
_clear = lib.unconverted(lib.event_clear)
_is_set = lib.unconverted(lib.event_is_set)


class _Held:
    """What can be acquired. Each kind's `__enter__` is its `acquire`, with no call between."""

    __slots__ = ("__weakref__",)

    def release(self) -> None:
        raise NotImplementedError

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


class _Permits(_Held):
    """One of the library's semaphores."""

    __slots__ = ("_acquire", "_handle", "_release")

    def __init__(self, permits: int) -> None:
        self._handle = lib.checked(lib.semaphore_new(lib.bounded("permits", permits)))
        self._acquire = Order(lib.ORDER_ACQUIRE, self._handle)
        self._release = StepBox(0, 0)
        self._release.order = Order(lib.ORDER_RELEASE, self._handle)

    def __del__(self, free: Any = lib.semaphore_free) -> None:
        free(getattr(self, "_handle", 0))

    def _take(self, task: Task) -> None:
        """Waits for a permit, in a plain caller."""
        if task.cancelled or task.send is not None or not task.driver.credit:
            block(task.checkpoint())
        task.order = self._acquire
        if answer := hash(task):
            block(self._finish(task, answer))

    def _begin(self, task: Task) -> int:
        """The same for a coroutine, which must `_finish` unless this gives 0."""
        if task.credit <= 0:
            return lib.again
        task.order = self._acquire
        return hash(task)

    async def _finish(self, task: Task, answer: int) -> None:
        lib.checked(await finish_order(task, self._acquire, 0, answer))


class Semaphore(_Permits):
    """A count of permits."""

    __slots__ = ()

    def __init__(self, permits: int = 1) -> None:
        super().__init__(permits)

    def acquire(self) -> None:
        """Waits for a permit."""
        self._take(this_driver().current)

    async def acquire_async(self) -> None:
        """The form of `acquire` for a coroutine."""
        task = this_driver().current
        if answer := self._begin(task):
            await self._finish(task, answer)

    __enter__ = acquire
    __aenter__ = acquire_async

    def try_acquire(self) -> bool:
        """Takes a permit if there is one."""
        return not lib.semaphore_try_acquire(self._handle)

    def release(self) -> None:
        """Adds a permit. Anyone may."""
        if status := hash(self._release):
            raise lib.error_for(status)


def _caller() -> object:
    task: Task = this_driver().current
    return task.future or task


_HELD_ALREADY = "the caller holds this lock already"
_NOT_HELD = "the caller does not hold this lock"


class Lock(_Permits):
    """A mutex that belongs to a task. It is not reentrant."""

    # The library's mutex would belong to the thread, which all of its Python tasks share.
    __slots__ = ("_owner",)

    def __init__(self) -> None:
        super().__init__(1)
        self._owner: object = None

    def acquire(self) -> None:
        """Waits for the lock. RuntimeError if the caller holds it already."""
        task = this_driver().current
        caller = task.future or task
        if self._owner is caller:
            raise RuntimeError(_HELD_ALREADY)
        self._take(task)
        self._owner = caller

    async def acquire_async(self) -> None:
        """The form of `acquire` for a coroutine."""
        task = this_driver().current
        caller = task.future or task
        if self._owner is caller:
            raise RuntimeError(_HELD_ALREADY)
        if answer := self._begin(task):
            await self._finish(task, answer)
        self._owner = caller

    __enter__ = acquire
    __aenter__ = acquire_async

    def try_acquire(self) -> bool:
        """Takes the lock if it is free."""
        if acquired := not lib.semaphore_try_acquire(self._handle):
            self._owner = _caller()
        return acquired

    def release(self) -> None:
        """RuntimeError unless the caller holds the lock."""
        task = this_driver().current
        if self._owner is not (task.future or task):
            raise RuntimeError(_NOT_HELD)
        self._owner = None
        hash(self._release)

    def locked(self) -> bool:
        return self._owner is not None

    def _require_held(self) -> None:
        if self._owner is not _caller():
            raise RuntimeError(_NOT_HELD)


class Event:
    """A flag, clear at first."""

    __slots__ = ("__weakref__", "_handle")

    def __init__(self) -> None:
        self._handle = c_int64(lib.checked(lib.event_new()))

    def __del__(self, free: Any = lib.event_free) -> None:
        free(getattr(self, "_handle", 0))

    def __reduce__(self) -> str:
        raise TypeError("an Event cannot be copied or pickled")

    async def wait_async(self) -> None:
        """Waits until the flag is set."""
        task = await begin_wait()
        if not self.is_set():
            await perform(task, lib.CASE_EVENT, self._handle.value)

    wait = plain(wait_async)

    def set(self) -> None:
        """Wakes every waiter, even if `clear` follows at once."""
        _set(self._handle)

    def clear(self) -> None:
        _clear(self._handle)

    def is_set(self) -> bool:
        return bool(_is_set(self._handle))


class Condition(_Held):
    """A lock, and a queue of tasks that wait for what it guards to change."""

    __slots__ = ("_lock", "_waiters")

    def __init__(self, lock: Lock | None = None) -> None:
        if not isinstance(lock, Lock | None):
            raise TypeError(f"lock must be a fern_task.Lock, not {lock!r}")
        self._lock = lock or Lock()
        self._waiters: OrderedDict[Event, None] = OrderedDict()  # guarded by the lock

    def acquire(self) -> None:
        """Waits for the lock."""
        self._lock.acquire()

    async def acquire_async(self) -> None:
        """The form of `acquire` for a coroutine."""
        await self._lock.acquire_async()

    __enter__ = acquire
    __aenter__ = acquire_async

    def release(self) -> None:
        self._lock.release()

    async def wait_async(self) -> None:
        """Releases the lock and waits for `notify`. Even if cancelled, it ends holding the lock."""
        self._lock._require_held()
        await begin_wait()
        notified = Event()
        self._waiters[notified] = None
        self._lock.release()
        try:
            try:
                await notified.wait_async()
            finally:
                with shield():
                    await self._lock.acquire_async()
        except BaseException:
            if notified.is_set():
                self._wake(1)  # it has not used the notification, so the next waiter gets it
            self._waiters.pop(notified, None)
            raise

    wait = plain(wait_async)

    def notify(self, count: int = 1) -> None:
        """Wakes this many waiters. The caller must hold the lock."""
        self._lock._require_held()
        self._wake(lib.bounded("count", count))

    def notify_all(self) -> None:
        self.notify(len(self._waiters))

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._waiters))):
            self._waiters.popitem(last=False)[0].set()
