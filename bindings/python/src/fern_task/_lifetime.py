"""What becomes of tasks when their thread ends, the interpreter exits or the process forks."""

import atexit
import ctypes
import os
import sys
import threading

from ._driver import Driver, drivers, local
from ._failure import logger, unseen

_PATIENCE_AT_EXIT = 5.0  # seconds


def _abandon(driver: Driver) -> None:
    """Leaks its tasks: collecting them would run their `finally` blocks outside any task."""
    driver.closed = True
    drivers.discard(driver)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(driver))


class ThreadEnd:
    """Kept in a thread's locals, so that it is released as the thread ends."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver

    def __del__(self, is_finalizing: object = sys.is_finalizing) -> None:
        driver = self.driver
        if driver.closed or is_finalizing() or driver.thread != threading.get_ident():  # type: ignore[operator]
            return
        try:
            if driver.live_tasks():
                local.driver = driver  # the old locals are gone already
                try:
                    driver.stop(None)
                finally:
                    del local.driver
        finally:
            driver.dismiss_workers()
            driver.close()
            drivers.discard(driver)


@atexit.register
def _at_exit() -> None:
    driver: Driver | None = local.__dict__.get("driver")
    try:
        if driver is not None and driver.current is driver.host and driver.live_tasks():
            driver.stop(_PATIENCE_AT_EXIT)
    except TimeoutError:
        assert driver is not None
        names = [task.name for task in driver.live_tasks()]
        logger.warning("exiting while cancelled tasks still run: %r", names)
    finally:
        for other in list(drivers):
            if other.live_tasks():
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(other))
        for failure in list(unseen):
            failure.report()


def _in_forked_child() -> None:
    """The child starts with no tasks, and the code that forked is its host."""
    for failure in unseen:
        failure.seen = True  # the parent reports it
    for driver in list(drivers):
        if driver.thread == threading.get_ident() or driver.signals is not None:
            driver.close()
        _abandon(driver)
    local.__dict__.clear()


os.register_at_fork(after_in_child=_in_forked_child)
