import os
import re
import signal
import threading

import fern_task as ft


def assert_order(text, *parts):
    assert re.search(".*".join(map(re.escape, parts)), text, re.DOTALL), text


def plain_receiver(channel):
    return channel.receive()


async def inner_sleep():
    await ft.sleep_async(3600)


async def opener():
    async with ft.concurrent() as scope:
        scope.spawn(inner_sleep, name="a\nleaf")


def test_a_dump_has_the_tree_and_the_python_stacks():
    with ft.concurrent() as scope:
        scope.spawn(plain_receiver, ft.Channel())
        scope.spawn(opener)
        for _ in range(4):
            ft.sleep(0)
        scope.spawn(int, name="later")
        text = ft.dump()
        scope.cancel()
    assert_order(
        text,
        "thread 'MainThread': running\n",
        "text = ft.dump()",
        "\n  scope\n    task 'plain_receiver': waits in Channel.receive\n",
        "in plain_receiver\n",
        "return channel.receive()\n    task 'opener': waits in Scope.",
        "\n      scope\n        task 'a\\nleaf': waits in sleep\n",
        "await ft.sleep_async(3600)\n    task 'later': not started\n",
        "fern: dump in process",
    )


def test_a_task_that_dumps_sees_itself_and_the_host():
    def plain():
        return ft.dump()

    async def coroutine():
        return ft.dump()

    for function in plain, coroutine:
        future = ft.spawn(function, name="looker")
        future.wait()
        text = future.result()
        assert_order(text, "'MainThread': waits in Future.wait\n", "future.wait()\ntask 'looker'")
        assert_order(text, "task 'looker': running\n", f"in {function.__name__}\n")
        assert text.count("return ft.dump()") == 1


def test_a_task_that_holds_another_thread_shows_where():
    begun, over = threading.Event(), threading.Event()

    def hog():
        begun.set()
        over.wait()

    thread = threading.Thread(target=lambda: ft.spawn(hog, name="hog").wait(), name="other")
    thread.start()
    begun.wait()
    try:
        text = ft.dump()
    finally:
        over.set()
        thread.join()
    assert_order(text, "thread 'other': waits", "task 'hog': running\n", "in hog\n")


def test_a_signal_prints_a_dump(capfd):
    before = signal.getsignal(signal.SIGUSR1)
    ft.dump_on_signal(signal.SIGUSR1)
    try:
        ft.spawn(lambda: os.kill(os.getpid(), signal.SIGUSR1)).result()
        ft.sleep(0.01)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert_order(capfd.readouterr().err, "thread 'MainThread'", "fern: dump in process")


def test_counters_count_both_kinds_of_task():
    before = ft.counters()
    sleeper = ft.spawn(ft.sleep, 0)
    assert ft.counters().python_tasks == before.python_tasks + 1
    sleeper.result()
    ft.spawn_native(ft._library._releasing_gil.fern_version).result()
    after = ft.counters()
    assert (after.python_tasks, after.spawns) == (before.python_tasks, before.spawns + 1)
