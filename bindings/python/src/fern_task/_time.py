"""Sleeping."""

from collections.abc import Awaitable, Generator
from typing import TYPE_CHECKING

from . import _library as lib
from ._driver import Driver, begin_wait, block, local, this_driver
from ._errors import Cancelled
from ._task import SUSPEND


def now() -> float:
    """Seconds on the clock of sleeps and timeouts: `time.monotonic`, except in a replay."""
    return float(lib.now()) / 1e9


class _Yield:
    if TYPE_CHECKING:

        def __await__(self) -> Generator[None, None, None]: ...

    else:
        __await__ = (None,).__iter__


_YIELD = _Yield()


async def _sleep(nanoseconds: int) -> None:
    if nanoseconds == 0:
        await this_driver().current.checkpoint()
        return
    task = await begin_wait()
    task.set_timer(nanoseconds)
    await SUSPEND
    lib.checked(task.value)


def sleep_async(seconds: float) -> Awaitable[None]:
    """Waits for at least this long. `sleep(0)` lets every other ready task have a turn."""
    if seconds == 0:
        return _YIELD
    return _sleep(lib.nanoseconds(seconds))


def sleep(seconds: float) -> None:
    """Waits for at least this long. `sleep(0)` lets every other ready task have a turn."""
    try:
        driver: Driver = local.driver
    except AttributeError:
        driver = this_driver()
    task = driver.current
    if seconds != 0 or task.worker is None:
        block(_sleep(lib.nanoseconds(seconds)))
        return
    # This is `driver.pause`, written out: a switch costs more for each frame that is open.
    following = driver.current = driver.tasks[hash(task.yielder)]
    (following.worker or driver.hub).switch()
    if task.cancelled:
        raise Cancelled
