"""Signals, exit and fork. Each test has an interpreter of its own."""

import signal

import pytest

PRELUDE = """
import os, signal, sys, threading, time
import fern_task as ft
signal.signal(signal.SIGINT, signal.default_int_handler)

def guarded(body):
    try:
        body()
    finally:
        with ft.shield():
            ft.sleep(0.001)
        print("finally")

def waiting():
    ft.sleep(1000)

def switching():
    while True:
        ft.sleep(0)

def busy():
    while True:
        pass

def polling():
    while ft.current_task().is_alive():
        pass

def spawning():
    async def chain():
        channel = ft.Channel(1)
        while True:
            await ft.spawn(channel.send_async, 1)
            await channel.receive_async()
    ft.spawn(chain).result()

def blocked():
    ft.blocking(time.sleep, 1000)

def in_c():
    ft.spawn(time.sleep, 1000).result()

def interrupt_soon(delay=0.0):
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


def program(text):
    return PRELUDE + "\nif True:" + text


@pytest.mark.parametrize(
    "body", ["waiting", "switching", "busy", "polling", "spawning", "blocked", "in_c"]
)
def test_ctrl_c_is_raised_after_finally_blocks(output_of, body):
    assert output_of(
        program(f"""
        others = [ft.spawn(guarded, other) for other in (waiting, switching)]
        try:
            ft.spawn(guarded, lambda: (interrupt_soon(0.01), {body}())).result()
        except KeyboardInterrupt:
            print("interrupted", len(ft.all_tasks()), ft.spawn(int, "7").result())
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert signal.set_wakeup_fd(-1) == -1
        """)
    ) == ["finally", "finally", "finally", "interrupted", "0", "7"]


def test_a_signal_at_any_moment_is_not_missed_and_breaks_nothing(output_of):
    assert output_of(
        program("""
        import random
        signal.signal(signal.SIGALRM, signal.default_int_handler)

        def arm(then):
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-6, 1e-4))
            then()

        for trial in range(1500):
            try:
                ft.spawn(arm, random.choice([waiting, waiting, switching, spawning])).result()
            except KeyboardInterrupt:
                assert ft.all_tasks() == []
        print(trial)
        """)
    ) == ["1499"]


def test_a_signal_that_another_thread_catches_ends_the_sleep(output_of):
    """The sleep sees no EINTR, just as when the signal lands a moment before it."""
    assert output_of(
        program("""
        def interrupt_self():
            time.sleep(0.05)
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        try:
            threading.Thread(target=interrupt_self).start()
            ft.Channel().receive()
        except KeyboardInterrupt:
            print("interrupted")
        """)
    ) == ["interrupted"]


def test_ctrl_c_leaves_a_scope_bare_and_ends_the_process_as_usual(python):
    done = python(
        program("""
        with ft.concurrent() as scope:
            scope.spawn(guarded, waiting)
            scope.spawn(interrupt_soon)
        """)
    )
    assert done.returncode == -signal.SIGINT
    assert done.stdout.split() == ["finally"]
    assert "ExceptionGroup" not in done.stderr


def test_a_second_ctrl_c_does_not_wait_for_clean_up(output_of):
    assert output_of(
        program("""
        def stuck():
            try:
                interrupt_soon()
                waiting()
            finally:
                with ft.shield():
                    interrupt_soon()
                    waiting()
        try:
            ft.spawn(stuck).result()
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            os._exit(0)
        """)
    ) == ["interrupted"]


def test_handlers_may_cancel_raise_and_exit(python):
    done = python(
        program("""
        def main():
            with ft.concurrent() as scope:
                signal.signal(signal.SIGALRM, lambda *_: scope.cancel())
                scope.spawn(guarded, waiting)
                signal.setitimer(signal.ITIMER_REAL, 0.01)
        ft.spawn(main).result()

        channel = ft.Channel()
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            channel.receive()
        except ZeroDivisionError:
            channel.try_send("kept")
            print(channel.try_receive())

        signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
        ft.spawn(guarded, lambda: (os.kill(os.getpid(), signal.SIGTERM), waiting()))
        waiting()
        """)
    )
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.split() == ["finally", "kept", "finally"]


def test_exit_cancels_and_drains_live_tasks(python):
    done = python(
        program("""
        for body in waiting, switching, spawning, blocked:
            ft.spawn(guarded, body)
        kept = ft.spawn(divmod, 1, 0, name="forgotten")
        threading.Thread(target=lambda: ft.spawn(switching).result(), daemon=True).start()
        threading.Thread(target=lambda: ft.spawn(waiting).result(), daemon=True).start()
        ft.sleep(0.01)
        ft.spawn(guarded, waiting)
        sys.exit(4)
        """)
    )
    assert done.returncode == 4
    assert done.stdout.split() == ["finally"] * 5
    assert done.stderr.count("ZeroDivisionError") == 1
    assert "'forgotten'" in done.stderr


def test_exit_gives_up_on_a_task_that_will_not_end(python):
    done = python(
        program("""
        ft._lifetime._PATIENCE_AT_EXIT = 0.01
        def deaf():
            while True:
                try:
                    waiting()
                except BaseException:
                    pass
        ft.spawn(deaf)
        """)
    )
    assert done.returncode == 0
    assert done.stderr == "exiting while cancelled tasks still run: ['deaf']\n"


@pytest.mark.parametrize("forker", ["fork()", "ft.spawn(fork).result()", "ft.spawn(a).result()"])
def test_multiprocessing_with_fork(output_of, forker):
    assert output_of(
        program(f"""
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        channel, parent = ft.Channel(), os.getpid()

        def tick():
            while True:
                ft.sleep(0.001)
                assert os.getpid() == parent

        def child():
            assert ft.all_tasks() == []
            ft.spawn(ft.sleep, 0.01).result()
            channel.send(ft.blocking(int, "5"))
            print(channel.receive(), flush=True)
            try:
                receiver.result()
            except RuntimeError:
                ft.spawn(lambda: (interrupt_soon(), waiting()))
            try:
                waiting()
            except KeyboardInterrupt:
                print("interrupted", flush=True)

        def fork():
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            process.join()
            print(process.exitcode)

        async def a():
            fork()

        ft.spawn(tick)
        receiver = ft.spawn(channel.receive)
        ft.blocking(int)
        {forker}
        channel.send("parent")
        print(receiver.result())
        """)
    ) == ["5", "interrupted", "0", "parent"]


def test_a_forked_child_may_exit_from_inside_a_task(output_of):
    assert output_of(
        program("""
        def main():
            with ft.concurrent() as scope:
                scope.spawn(guarded, waiting)
                ft.sleep(0)
                if os.fork() == 0:
                    sys.exit(ft.spawn(int, "6").result())
                print(os.waitstatus_to_exitcode(os.wait()[1]))
                scope.cancel()
        ft.spawn(main).result()
        """)
    ) == ["6", "finally"]


def test_python_tasks_start_no_thread(output_of):
    assert output_of(
        program("""
        with ft.listen("127.0.0.1:0") as listener:
            ft.spawn(ft.connect, listener.local_address).result()
        print(len(os.listdir("/proc/self/task")))
        """)
    ) == ["1"]
