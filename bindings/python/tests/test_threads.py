import contextvars
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fern_task as ft
from fern_task import blocking, concurrent, sleep, spawn


@pytest.fixture
def threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(6) as pool:
        yield pool
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("capacity", [None, 0, 16])
def test_threads_run_tasks_and_share_a_channel(threads, capacity):
    channel = ft.Channel(capacity)

    async def send(start):
        for item in range(start, start + 200):
            await channel.send_async(item)

    def produce(start):
        with concurrent() as scope:
            scope.spawn(send, start)
            for offset in range(200, 1000, 20):
                scope.spawn(channel.send_many, range(start + offset, start + offset + 20))

    def receive_batches():
        items = []
        with pytest.raises(ft.ClosedError):
            while True:
                items += channel.receive_many(7)
        return items

    def consume():
        other = spawn(receive_batches)
        return list(channel) + other.result()

    consumers = [threads.submit(consume) for _ in range(3)]
    list(threads.map(produce, [0, 1000, 2000]))
    channel.close()
    assert sorted(item for future in consumers for item in future.result()) == list(range(3000))


def test_a_lock_excludes_across_threads(threads):
    lock, total = ft.Lock(), [0]

    def add(_):
        for _ in range(200):
            with lock:
                before = total[0]
                sleep(0)
                total[0] = before + 1

    list(threads.map(add, range(3)))
    assert total == [600]


def test_a_future_is_awaited_and_cancelled_from_another_thread(threads):
    for number in range(200):
        future = spawn(lambda number: sleep(0) or number, number)
        seen = threads.submit(future.result)
        assert future.result() == seen.result() == number
    sleeper = spawn(sleep, 1000)
    threads.submit(sleeper.cancel)
    with pytest.raises(ft.TaskCancelledError):
        sleeper.result()


def test_a_scope_is_cancelled_from_another_thread_but_not_spawned_in(threads):
    with concurrent() as scope:
        with pytest.raises(RuntimeError, match="another thread"):
            threads.submit(scope.spawn, int).result()
        threads.submit(scope.cancel)
        sleep(1000)


def test_a_thread_that_ends_cancels_and_drains_its_tasks():
    futures, log = [], []

    def linger():
        try:
            sleep(1000)
        finally:
            with ft.shield():
                sleep(0.001)
            log.append("tidy")

    def body():
        futures.append(spawn(linger))
        sleep(0)
        futures.append(spawn(linger))

    thread = threading.Thread(target=body)
    thread.start()
    thread.join()
    assert log == ["tidy", "tidy"]
    assert not any(future.is_alive() for future in futures)


def test_short_lived_threads_leak_no_descriptor_or_driver():
    def churn():
        for _ in range(50):
            thread = threading.Thread(target=lambda: spawn(wait_for_pipe).result())
            thread.start()
            thread.join()

    def wait_for_pipe():
        with ft.listen("127.0.0.1:0") as listener, pytest.raises(TimeoutError), ft.timeout(1e-4):
            listener.accept()

    sleep(0.001)
    before = len(os.listdir("/proc/self/fd")), len(ft._driver.drivers)
    churn()
    # A thread's last clean-up comes a moment after its join.
    while (len(os.listdir("/proc/self/fd")) > before[0]) or len(ft._driver.drivers) > before[1]:
        sleep(0.001)


def test_blocking_parks_only_its_caller():
    release = threading.Event()
    futures = [spawn(blocking, release.wait), spawn(ft.blocking_async, release.wait)]
    sleep(0.001)
    release.set()
    assert [future.result() for future in futures] == [True, True]
    assert blocking(threading.get_ident) != threading.get_ident()


def test_blocking_carries_arguments_context_and_exceptions():
    variable = contextvars.ContextVar("variable")
    variable.set(5)
    assert blocking(variable.get) == 5
    assert blocking(int, "11", base=2) == 3
    with pytest.raises(ZeroDivisionError):
        blocking(divmod, 1, 0)


def test_a_cancelled_caller_still_gets_what_blocking_returns():
    started, release = ft.Event(), threading.Event()
    future = spawn(blocking, lambda: started.set() or release.wait())
    started.wait()
    future.cancel()
    sleep(0.001)
    release.set()
    assert future.result() is True


def test_blocking_calls_reuse_threads_and_survive_endless_recursion():
    class Deep:
        def __repr__(self):
            return repr([self.__class__()])

    assert len({blocking(threading.current_thread) for _ in range(50)}) < 10
    with pytest.raises(RecursionError):
        blocking(repr, Deep())


def test_blocking_code_may_use_tasks_and_start_processes():
    assert blocking(lambda: spawn(lambda: sleep(0.001) or 7).result()) == 7
    command = ["grep", "SigBlk", "/proc/self/status"]
    assert blocking(subprocess.check_output, command) == subprocess.check_output(command)
