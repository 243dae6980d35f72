import ctypes
import weakref

import pytest

import fern_task as ft
from fern_task import Channel, NativeChannel, concurrent, sleep, spawn, timeout

capacities = pytest.mark.parametrize("capacity", [None, 0, 1, 7])
makers = pytest.mark.parametrize(
    "make", [Channel, lambda capacity: NativeChannel(ctypes.c_int32, capacity)]
)


def send_plainly(channel, items):
    for item in items:
        channel.send(item)


async def send_as_coroutine(channel, items):
    for item in items:
        await channel.send_async(item)


def send_at_once(channel, items):
    channel.send_many(iter(items[:100]))
    channel.send(items[100])
    channel.send_many(items[101:])


async def receive_as_coroutine(channel):
    return [item async for item in channel]


def receive_at_once(channel):
    items = []
    with pytest.raises(ft.ClosedError):
        while True:
            batch = channel.receive_many(30)
            assert 1 <= len(batch) <= 30
            items += batch
    return items


@makers
@capacities
@pytest.mark.parametrize("send", [send_plainly, send_as_coroutine, send_at_once])
@pytest.mark.parametrize("receive", [list, receive_as_coroutine, receive_at_once])
def test_items_arrive_in_order(make, capacity, send, receive):
    with make(capacity) as channel:
        receiver = spawn(receive, channel)
        spawn(send, channel, range(300)).result()
    assert receiver.result() == list(range(300))


def test_any_object_arrives_as_itself():
    channel = Channel()
    items = [None, channel, ValueError(), StopIteration(), [], -1]
    send_plainly(channel, items)
    channel.send_many(items)
    assert [id(channel.receive()) for _ in items * 2] == list(map(id, items * 2))


def test_a_large_batch_moves_whole():
    channel = Channel()
    channel.send_many(range(20_000))
    assert channel.length() == 20_000
    assert channel.receive_many(10**9) == list(range(20_000))


@makers
def test_try_forms(make):
    channel = make(1)
    with pytest.raises(ft.WouldWaitError):
        channel.try_receive()
    channel.try_send(4)
    with pytest.raises(ft.WouldWaitError):
        channel.try_send(5)
    channel.close()
    with pytest.raises(ft.ClosedError):
        channel.try_send(6)
    assert channel.try_receive() == 4
    with pytest.raises(ft.ClosedError):
        channel.try_receive()


@makers
def test_close_wakes_both_sides(make):
    full, empty = make(0), make(0)
    futures = [spawn(full.send, 1), spawn(full.send_async, 1)]
    futures += [spawn(empty.receive), spawn(empty.receive_async)]
    sleep(0)
    full.close()
    empty.close()
    for future in futures:
        with pytest.raises(ft.ClosedError):
            future.result()


def test_waiters_are_served_oldest_first():
    channel = Channel(0)
    futures = [spawn([channel.receive, channel.receive_async][i % 2]) for i in range(6)]
    sleep(0)
    channel.send_many(range(6))
    assert [future.result() for future in futures] == list(range(6))


def test_an_item_that_was_handed_over_survives_cancellation():
    channel = Channel(0)
    receiver = spawn(channel.receive)
    sleep(0)
    channel.try_send("mine")
    receiver.cancel()
    assert receiver.result() == "mine"


def test_send_many_says_how_far_it_got():
    channel = Channel(3)
    with pytest.raises(TimeoutError) as caught, timeout(0.05):
        channel.send_many("abcdef")
    assert channel.length() == caught.value.__cause__.sent


def test_a_channel_holds_only_what_is_in_it():
    class Thing:
        pass

    alive = weakref.WeakSet()

    def new():
        alive.add(thing := Thing())
        return thing

    channel = Channel(2)
    with concurrent() as scope:
        channel.send(new())
        channel.send_many([new()])
        scope.spawn(channel.send, new())
        sleep(0)
        scope.cancel()
    del scope
    assert len(alive) == 2
    channel.receive()
    assert len(alive) == 1
    del channel
    assert len(alive) == 0


def test_a_native_channel_copies_structures():
    class Point(ctypes.Structure):
        _fields_ = (("x", ctypes.c_double), ("y", ctypes.c_int8))

    channel, point = NativeChannel(Point), Point(1.5, 2)
    channel.send(point)
    point.y = 3
    assert [(p.x, p.y) for p in channel.receive_many()] == [(1.5, 2)]


@pytest.mark.parametrize("make", [ft.Channel, lambda room: ft.NativeChannel(ctypes.c_int64, room)])
def test_tries_mix_with_batches(make):
    channel = make(3)
    channel.send_many([1, 2])
    channel.try_send(3)
    with pytest.raises(ft.WouldWaitError, match="full"):
        channel.try_send(4)
    assert [channel.try_receive() for _ in range(3)] == [1, 2, 3]
    with pytest.raises(ft.WouldWaitError, match="empty"):
        channel.try_receive()
    channel.close()
    with pytest.raises(ft.ClosedError):
        channel.try_send(5)
    with pytest.raises(ft.ClosedError):
        channel.try_receive()
