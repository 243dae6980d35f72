"""Four tasks encode a frame each, at once. The results are collected in order."""

import fern_task

FRAMES = 4


def encode(number: int) -> str:
    fern_task.sleep((FRAMES - number) / 1000)  # later frames finish first
    return f"jpeg:{number}"


for task in [fern_task.spawn(encode, number) for number in range(FRAMES)]:
    print(task.result())
