"""gdb commands for fern-task: `fern tasks` and `fern backtrace`. They work on core files too.

They read the core's records by way of the library's debug information, and run none of its code.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import gdb
from gdb.unwinder import Unwinder, register_unwinder

CHUNK_SIZE, CHUNK_BITS, INDEX_MASK = 1024, 16, (1 << 26) - 1  # of internal/handle

# The words that the gate saves, from the lowest up, and the size of its frame.
SAVED = {
    "i386:x86-64": (["r15", "r14", "r13", "r12", "rbx", "rbp", "rip"], "rsp", 56),
    "aarch64": ([*(f"x{n}" for n in range(19, 30)), "pc"], "sp", 160),
}


def core(name: str) -> gdb.Value:
    name = "ferntask/core." + name
    symbol = gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name)
    if symbol is None:
        raise gdb.GdbError("fern-task is not loaded, or its debug information has been stripped")
    return symbol.value()


def word_at(address: int) -> int:
    return int.from_bytes(gdb.selected_inferior().read_memory(address, 8), "little")


def pointee(address: int, name: str) -> gdb.Value:
    return gdb.Value(address).cast(gdb.lookup_type("ferntask/core." + name).pointer()).dereference()


def text_at(address: gdb.Value, length: int = -1) -> str:
    return address.cast(gdb.lookup_type("char").pointer()).string("utf-8", "replace", length)


def function_at(address: int) -> str:
    block = gdb.block_for_pc(address)
    while block is not None and block.superblock is not None and not block.superblock.is_static:
        block = block.superblock
    if block is not None and block.function is not None:
        return str(block.function.print_name)
    return str(gdb.format_address(address))


@dataclass
class Task:
    record: gdb.Value

    @property
    def number(self) -> int:
        return int(self.record["serial"])

    @property
    def name(self) -> str:
        extra = self.record["extra"]
        if extra and extra["name"]:
            return json.dumps(text_at(extra["name"]))
        return function_at(int(self.record["fn"]))

    @property
    def fiber(self) -> gdb.Value | None:
        return self.record["fiber"].dereference() if self.record["fiber"] else None

    @property
    def state(self) -> str:
        fiber = self.fiber
        if fiber is None:
            done = int(self.record["state"]) & int(core("done"))
            return "has ended" if done else "has not started"
        thread = thread_of(fiber["waiter"]["home"])
        where = f", on thread {thread.num}" if thread else ""
        reason = int(fiber["reason"])
        if reason == 0 and is_current(fiber):
            return "is running" + where
        phrase, noun = (go_text(core(table)[reason]) for table in ("reasonPhrases", "reasonNouns"))
        return (f"{phrase} its {noun}" if noun else phrase.rstrip(":")) + where


def go_text(value: gdb.Value) -> str:
    return text_at(value["str"], int(value["len"])) if value["len"] else ""


def is_current(fiber: gdb.Value) -> bool:
    return bool(fiber["waiter"]["home"]["Current"] == fiber.address)


def thread_of(carrier: gdb.Value) -> gdb.InferiorThread | None:
    number = word_at(int(carrier["inspection"]["thread"].address)) & 0xFFFFFFFF
    return next((t for t in gdb.selected_inferior().threads() if t.ptid[1] == number), None)


def all_tasks() -> Iterator[Task]:
    table, size = core("tasks"), gdb.lookup_type("ferntask/core.Task").sizeof
    for chunk in range(1, int(table["mapped"]) + 1):
        distance = word_at(int(table["distances"][chunk].address))
        base = (int(table["blank"].address) - distance) % (1 << 64)
        for slot in range(CHUNK_SIZE):
            # A free record holds the id of another.
            if word_at(base + slot * size) & INDEX_MASK == slot << CHUNK_BITS | chunk:
                yield Task(pointee(base + slot * size, "Task"))


@dataclass
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


class Splice(Unwinder):
    """While `saved` is set, the frame saved there seems to be the innermost one's caller."""

    def __init__(self) -> None:
        super().__init__("fern-task")
        self.saved = 0
        self.innermost = (0, 0)

    def __call__(self, frame: gdb.PendingFrame) -> object:
        if not self.saved:
            return None
        sp, pc = frame.read_register("sp"), frame.read_register("pc")
        if (int(sp), int(pc)) != self.innermost:
            return None
        names, stack_pointer, size = SAVED[frame.architecture().name()]
        values = {name: word_at(self.saved + 8 * i) for i, name in enumerate(names)}
        values[stack_pointer] = self.saved + size
        # gdb gives up on a caller whose frame lies below its callee's.
        info = frame.create_unwind_info(FrameId(gdb.Value(self.saved).cast(sp.type), pc))
        for name, value in values.items():
            info.add_saved_register(name, gdb.Value(value).cast(frame.read_register(name).type))
        return info


splice = Splice()
register_unwinder(None, splice, replace=True)


def print_parked(saved: int, options: str) -> None:
    frame = gdb.newest_frame()
    splice.innermost = (int(frame.read_register("sp")), int(frame.read_register("pc")))
    splice.saved = saved
    try:
        gdb.invalidate_cached_frames()
        frame, depth = gdb.newest_frame(), 0
        while int(frame.read_register("sp")) == splice.innermost[0]:
            frame = frame.older()
        while frame is not None:
            frame, depth = frame.older(), depth + 1
        gdb.execute(f"backtrace {options} -{depth}")
    finally:
        splice.saved = 0
        gdb.invalidate_cached_frames()


def print_backtrace(task: Task, options: str) -> None:
    gdb.write(f"#{task.number} {task.name} {task.state}\n")
    fiber = task.fiber
    if fiber is None:
        return
    if int(fiber["reason"]) != 0 or not is_current(fiber):
        if fiber["Context"]["SP"]:
            print_parked(int(fiber["Context"]["SP"]), options)
    elif thread := thread_of(fiber["waiter"]["home"]):
        gdb.execute(f"thread apply {thread.num} -q backtrace {options}")


class Fern(gdb.Command):
    """Look at fern-task's tasks."""

    def __init__(self) -> None:
        super().__init__("fern", gdb.COMMAND_STACK, prefix=True)


class Tasks(gdb.Command):
    """List the tasks, each with its number, its name or function, and what it is doing."""

    def __init__(self) -> None:
        super().__init__("fern tasks", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        for task in sorted(all_tasks(), key=lambda task: task.number):
            gdb.write(f"#{task.number} {task.name} {task.state}\n")


class Backtrace(gdb.Command):
    """Show a task's backtrace.
    Usage: fern backtrace NUMBER|all [OPTIONS]
    The options are those of backtrace, such as -full."""

    def __init__(self) -> None:
        super().__init__("fern backtrace", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        which, _, options = argument.strip().partition(" ")
        chosen = [task for task in all_tasks() if which in ("all", str(task.number))]
        if not chosen and which != "all":
            raise gdb.GdbError(f"No task has the number {which!r}. `fern tasks` lists them.")
        for task in sorted(chosen, key=lambda task: task.number):
            print_backtrace(task, options)


Fern()
Tasks()
Backtrace()
