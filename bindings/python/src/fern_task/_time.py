"""Sleeping."""

from collections.abc import Awaitable, Generator
from typing import TYPE_CHECKING

from . import _library as lib
from ._boxes import DROP, YIELD
from ._driver import begin_wait, block, local
from ._errors import Cancelled
from ._task import SUSPEND


class _Yield:
    if TYPE_CHECKING:

        def __await__(self) -> Generator[None, None, None]: ...

    else:
        __await__ = (None,).__iter__


_YIELD = _Yield()


async def _sleep(nanoseconds: int) -> None:
    task = await begin_wait()
    task.set_timer(nanoseconds)
    await SUSPEND
    lib.checked(task.driver.turns.value)


def sleep_async(seconds: float) -> Awaitable[None]:
    """Waits for at least this long. `sleep(0)` lets every other ready task have a turn."""
    if seconds == 0:
        return _YIELD
    return _sleep(lib.nanoseconds(seconds))


def sleep(seconds: float) -> None:
    """Waits for at least this long. `sleep(0)` lets every other ready task have a turn."""
    driver = local.driver
    task = driver.current
    if seconds != 0 or task.send is not None:
        block(_sleep(lib.nanoseconds(seconds)))
        return
    box = task.box
    box.order = YIELD
    if status := hash(box):
        raise lib.error_for(status)
    try:
        driver.pause()
    except BaseException:
        box.order = DROP
        hash(box)
        raise
    if task.cancelled:
        raise Cancelled
