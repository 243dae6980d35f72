"""A plain function sends 1 to 100, and a coroutine adds them up. Either may be awaited first."""

from fern_task import Channel, spawn


def produce(numbers: Channel[int]) -> None:
    with numbers:  # closes it; what is buffered still arrives
        for number in range(1, 101):
            numbers.send(number)


async def add_up(numbers: Channel[int]) -> int:
    return sum([number async for number in numbers])


for first in ("producer", "consumer"):
    numbers = Channel[int]()
    producer, consumer = spawn(produce, numbers), spawn(add_up, numbers)
    (producer if first == "producer" else consumer).result()
    print(f"{first} first: {consumer.result()}")
