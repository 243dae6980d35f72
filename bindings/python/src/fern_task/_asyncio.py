"""Gives a thread's tasks their turns from an asyncio loop, which can then await their futures."""

import asyncio
import contextlib
import contextvars
from typing import Any

from . import _library as lib
from ._boxes import YIELD
from ._driver import Driver, this_driver
from ._future import Future


def attach(driver: Driver) -> None:
    """From now on the loop that is running here, if any, runs the driver's tasks too."""
    loop = asyncio._get_running_loop()
    if loop is not None and driver.loop is not loop:
        driver.loop = loop
        # In an empty context: the callbacks outlive the asyncio task that happens to be running.
        contextvars.Context().run(loop.add_reader, lib.checked(lib.loop_fd()), _turn, driver)
        loop.call_soon(_turn, driver, context=contextvars.Context())


def _turn(driver: Driver) -> None:
    if driver.closed or driver.current is not driver.host:
        return
    lib.loop_turn()
    if lib.reactor_try_wait(driver.reactor) == 0:
        driver.host.submit(YIELD)
        driver.pause()


async def join(future: Future[Any]) -> None:
    """Waits for the task. If asyncio cancels the caller, it cancels the task and still waits."""
    loop = asyncio.get_running_loop()
    attach(this_driver())
    ended = asyncio.Event()

    def watcher() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(ended.set)

    task = future._task
    if task is not None and task.driver.closed and future._task is not None:
        raise RuntimeError(f"task {task.name!r} belongs to the parent process")
    future._watch(watcher)
    try:
        if future._task is not None:
            await ended.wait()
    except asyncio.CancelledError:
        future.cancel()
        await ended.wait()
        raise
    finally:
        future._unwatch(watcher)
