import pytest

import fern_task as ft
from fern_task import concurrent, sleep, sleep_async, spawn


def test_a_lock_excludes_and_is_fair():
    lock, log = ft.Lock(), []

    def first(number):
        with lock:
            log.append(number)
            sleep(0)
            log.append(number)

    async def second(number):
        async with lock:
            log.append(number)
            await sleep_async(0)
            log.append(number)

    with concurrent() as scope:
        for number in range(4):
            scope.spawn([first, second][number % 2], number)
    assert log == [0, 0, 1, 1, 2, 2, 3, 3]
    assert not lock.locked()


def test_a_lock_belongs_to_its_task():
    lock = ft.Lock()
    with lock:
        with pytest.raises(RuntimeError, match="already"):
            lock.acquire()
        with pytest.raises(RuntimeError, match="does not hold"):
            spawn(lock.release).result()
        assert not spawn(lock.try_acquire).result()
    assert lock.try_acquire()


def test_a_cancelled_waiter_takes_no_permit():
    semaphore = ft.Semaphore(0)
    first, second = spawn(semaphore.acquire), spawn(semaphore.acquire_async)
    sleep(0)
    first.cancel()
    semaphore.release()
    second.result()
    with pytest.raises(ft.TaskCancelledError):
        first.result()
    assert not semaphore.try_acquire()


@pytest.mark.parametrize("kind", [ft.Lock, ft.Semaphore])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_free_lock_starves_nobody_and_obeys_cancellation(kind, is_async):
    lock = kind()

    def spin():
        while True:
            with lock:
                pass

    async def spin_async():
        while True:
            async with lock:
                pass

    future = spawn(spin_async if is_async else spin)
    sleep(0)
    future.cancel()
    with pytest.raises(ft.TaskCancelledError):
        future.result()
    assert lock.try_acquire()


@pytest.mark.parametrize("kind", [ft.Lock, ft.Semaphore])
def test_a_coroutine_cannot_make_a_plain_acquire(kind):
    async def misuse():
        lock.acquire()

    lock = kind()
    with pytest.raises(RuntimeError, match="plain wait"):
        spawn(misuse).result()
    assert lock.try_acquire()


def test_an_event_wakes_all_even_if_cleared_at_once():
    event = ft.Event()
    futures = [spawn(event.wait), spawn(event.wait_async)]
    sleep(0)
    event.set()
    event.clear()
    assert [future.result() for future in futures] == [None, None]
    assert not event.is_set()


@pytest.mark.parametrize("cancel_first", [False, True])
def test_a_condition_loses_no_notification(cancel_first):
    condition, woken = ft.Condition(), []

    def wait(number):
        with condition:
            condition.wait()
            woken.append(number)

    with concurrent() as scope:
        futures = [scope.spawn(wait, number) for number in range(3)]
        sleep(0)
        with condition:
            if cancel_first:
                futures[0].cancel()
            condition.notify()
        futures[cancel_first].wait()
        assert woken == [int(cancel_first)]
        with condition:
            condition.notify_all()
    assert woken == [0, 1, 2][cancel_first:]
    with pytest.raises(RuntimeError, match="does not hold"):
        condition.wait()
