"""Seeded runs on a virtual clock, for a program's own tests."""

import contextlib
from collections.abc import Iterator
from ctypes import byref, c_uint64

from . import _library as lib
from ._driver import Driver, this_driver
from ._sockets import HasFileno, descriptor_of
from ._task import CREDIT


def replay_seed() -> int | None:
    """The seed of this thread's replay, from `replay` or from FERN_SEED; None outside one."""
    seed = c_uint64()
    return seed.value if lib.replay_seed(byref(seed)) else None


def _follow_library(driver: Driver) -> None:
    driver.credit = 0 if lib.replay_seed(None) else CREDIT
    for task in driver.tasks:
        task.credit = driver.credit


@contextlib.contextmanager
def replay(seed: int) -> Iterator[None]:
    """`with replay(seed):` runs this thread's tasks in an order that the seed decides, on a virtual
    clock. Tasks that are left at its end are cancelled. An exception gets a note with the seed.
    """
    if not 0 <= seed < 2**64:
        raise ValueError(f"a seed is from 0 to 2**64 - 1, not {seed}")
    driver = this_driver()
    if driver.live_tasks():
        raise RuntimeError("a replay must begin outside any task, and with none on its thread")
    lib.checked(lib.replay_begin(seed))
    _follow_library(driver)
    try:
        yield
    except BaseException as error:
        error.add_note(f"in a replay with seed {seed}")
        raise
    finally:
        try:
            if driver.live_tasks():
                driver.stop(None)
        finally:
            lib.replay_end()
            _follow_library(driver)


@contextlib.contextmanager
def replay_ignoring(file: int | HasFileno) -> Iterator[None]:
    """Within the block, a replay's clock may jump while tasks wait for this file or socket."""
    descriptor = descriptor_of(file)
    lib.checked(lib.replay_ignore_fd(descriptor, True))
    try:
        yield
    finally:
        lib.replay_ignore_fd(descriptor, False)
