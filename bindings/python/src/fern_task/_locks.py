"""Locks that park the task. All work across threads, and serve their waiters oldest first."""

from collections import OrderedDict
from typing import Any

from . import _library as lib
from ._driver import begin_wait, perform, plain, this_driver
from ._regions import shield
from ._task import Task


class _Held:
    """`with` and `async with` for whatever can be acquired."""

    __slots__ = ("__weakref__",)

    async def acquire_async(self) -> None:
        raise NotImplementedError

    def release(self) -> None:
        raise NotImplementedError

    async def __aenter__(self) -> None:
        await self.acquire_async()

    __enter__ = plain(__aenter__)

    def __exit__(self, *exception: object) -> None:
        self.release()

    async def __aexit__(self, *exception: object) -> None:
        self.release()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


class Semaphore(_Held):
    """A count of permits."""

    __slots__ = ("_handle",)

    def __init__(self, permits: int = 1) -> None:
        self._handle = lib.checked(lib.semaphore_new(lib.bounded("permits", permits)))

    def __del__(self, free: Any = lib.semaphore_free) -> None:
        free(getattr(self, "_handle", 0))

    async def acquire_async(self) -> None:
        """Waits for a permit."""
        task = await begin_wait()
        if lib.semaphore_try_acquire(self._handle):
            await perform(task, lib.CASE_ACQUIRE, self._handle)

    acquire = plain(acquire_async)

    def try_acquire(self) -> bool:
        """Takes a permit if there is one."""
        return not lib.semaphore_try_acquire(self._handle)

    def release(self) -> None:
        """Adds a permit. Anyone may."""
        lib.checked(lib.semaphore_release(self._handle))


def _caller() -> object:
    task: Task = this_driver().current
    return task.future or task


class Lock(_Held):
    """A mutex that belongs to a task. It is not reentrant."""

    # The library's mutex would belong to the thread, which all of its Python tasks share.
    __slots__ = ("_owner", "_permit")

    def __init__(self) -> None:
        self._permit = Semaphore(1)
        self._owner: object = None

    async def acquire_async(self) -> None:
        """Waits for the lock. RuntimeError if the caller holds it already."""
        caller = _caller()
        if self._owner is caller:
            raise RuntimeError("the caller holds this lock already")
        await self._permit.acquire_async()
        self._owner = caller

    acquire = plain(acquire_async)

    def try_acquire(self) -> bool:
        """Takes the lock if it is free."""
        if acquired := self._permit.try_acquire():
            self._owner = _caller()
        return acquired

    def release(self) -> None:
        """RuntimeError unless the caller holds the lock."""
        self._require_held()
        self._owner = None
        self._permit.release()

    def locked(self) -> bool:
        return self._owner is not None

    def _require_held(self) -> None:
        if self._owner is not _caller():
            raise RuntimeError("the caller does not hold this lock")


class Event:
    """A flag, clear at first."""

    __slots__ = ("__weakref__", "_handle")

    def __init__(self) -> None:
        self._handle = lib.checked(lib.event_new())

    def __del__(self, free: Any = lib.event_free) -> None:
        free(getattr(self, "_handle", 0))

    def __reduce__(self) -> str:
        raise TypeError("an Event cannot be copied or pickled")

    async def wait_async(self) -> None:
        """Waits until the flag is set."""
        task = await begin_wait()
        if not self.is_set():
            await perform(task, lib.CASE_EVENT, self._handle)

    wait = plain(wait_async)

    def set(self) -> None:
        """Wakes every waiter, even if `clear` follows at once."""
        lib.event_set(self._handle)

    def clear(self) -> None:
        lib.event_clear(self._handle)

    def is_set(self) -> bool:
        return bool(lib.event_is_set(self._handle))


class Condition(_Held):
    """A lock, and a queue of tasks that wait for what it guards to change."""

    __slots__ = ("_lock", "_waiters")

    def __init__(self, lock: Lock | None = None) -> None:
        if not isinstance(lock, Lock | None):
            raise TypeError(f"lock must be a fern_task.Lock, not {lock!r}")
        self._lock = lock or Lock()
        self._waiters: OrderedDict[Event, None] = OrderedDict()  # guarded by the lock

    async def acquire_async(self) -> None:
        """Waits for the lock."""
        await self._lock.acquire_async()

    acquire = plain(acquire_async)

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
