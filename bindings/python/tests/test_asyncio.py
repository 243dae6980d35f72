import asyncio
import signal
import threading

import pytest

import fern_task as ft
from fern_task import sleep, spawn


def test_awaiting_a_future_does_not_block_the_loop():
    async def main():
        channel = ft.Channel()
        future = spawn(lambda: sleep(0.001) or channel.receive())
        asyncio.get_running_loop().call_later(0.01, channel.try_send, "from the loop")
        return await future

    assert asyncio.run(main()) == asyncio.run(main()) == "from the loop"


def test_gather_and_exceptions():
    async def main():
        futures = [spawn(divmod, 7, 2), spawn(ft.sleep_async, 0.001), spawn(divmod, 1, 0)]
        return await asyncio.gather(*futures, return_exceptions=True)

    quotient, nothing, error = asyncio.run(main())
    assert (quotient, nothing, type(error)) == ((3, 1), None, ZeroDivisionError)


def test_tasks_run_while_nobody_awaits_them_and_a_busy_one_lets_the_loop_turn():
    async def main():
        turns = []

        def spin():
            while True:
                turns.append(sleep(0))

        await asyncio.sleep(0.001)
        future = spawn(spin)
        while len(turns) < 100:
            await asyncio.sleep(0.001)
        future.cancel()
        with pytest.raises(ft.TaskCancelledError):
            await future

    asyncio.run(main())


def test_cancelling_in_asyncio_cancels_and_joins():
    log = []

    def linger():
        try:
            sleep(1000)
        finally:
            with ft.shield():
                sleep(0.001)
            log.append("tidy")

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(spawn(linger), 0.005)
        assert log == ["tidy"]

    asyncio.run(main())


def test_sockets_blocking_calls_and_other_threads_wake_the_loop():
    async def main():
        listener = await spawn(ft.listen, "127.0.0.1:0")
        served = spawn(lambda: listener.accept().read())
        _, writer = await asyncio.open_connection(*listener.local_address.split(":"))
        writer.write(b"hello")
        assert await served == b"hello"
        writer.close()
        await writer.wait_closed()
        assert await spawn(ft.blocking, int, "4") == 4

        futures, go = ft.Channel(), ft.Event()

        def elsewhere():
            futures.send(future := spawn(lambda: go.wait() or "far"))
            future.wait()

        thread = threading.Thread(target=elsewhere)
        thread.start()
        far = await spawn(futures.receive)
        asyncio.get_running_loop().call_soon(go.set)
        assert await far == "far"
        thread.join()

    asyncio.run(main())


def test_an_idle_loop_sleeps():
    async def main():
        loop = asyncio.get_running_loop()
        await spawn(sleep, 0.001)
        select, calls = loop._selector.select, []
        loop._selector.select = lambda timeout: calls.append(1) or select(timeout)
        await spawn(sleep, 0.1)
        return len(calls)

    assert asyncio.run(main()) < 30


def test_the_loop_still_gets_its_signals_once():
    async def main():
        caught = asyncio.Queue()
        asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, caught.put_nowait, 1)
        await spawn(signal.raise_signal, signal.SIGUSR1)
        await caught.get()
        await spawn(sleep, 0.01)
        return caught.qsize()

    assert asyncio.run(main()) == 0


def test_other_waits_say_what_to_do():
    async def main():
        with pytest.raises(RuntimeError, match="spawn"):
            await ft.Channel().receive_async()

    asyncio.run(main())
