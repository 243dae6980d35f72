"""Python objects that are laid out as the library's boxed structures.

A ctypes call costs as much as a whole task switch should. So the two calls that every switch makes,
`fern_batch_order` and `fern_batch_next`, are installed as the hash functions of these types: their
signature is that of `tp_hash`, and `hash(box)` is then a plain C call on the box's address.
Only CPython's stable ABI is used. Never put a box in a set or a dict.
"""

import ctypes
from ctypes import c_char_p, c_int, c_ssize_t, c_uint, c_void_p
from typing import TYPE_CHECKING, Any

from . import _library as lib

# From typeslots.h, descrobject.h and object.h.
_PY_TP_HASH = 59
_PY_TP_MEMBERS = 72
_PY_T_LONGLONG = 17
_PY_TPFLAGS_BASETYPE = 1 << 10


class _MemberDef(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("offset", c_ssize_t),
        ("flags", c_int),
        ("doc", c_char_p),
    )


class _TypeSlot(ctypes.Structure):
    _fields_ = (("slot", c_int), ("function", c_void_p))


class _TypeSpec(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("basicsize", c_int),
        ("itemsize", c_int),
        ("flags", c_uint),
        ("slots", ctypes.POINTER(_TypeSlot)),
    )


_type_from_spec = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p)(
    ("PyType_FromSpec", ctypes.pythonapi)
)


def _box_type(layout: Any, on_hash: Any = None) -> Any:
    """A type with the layout's integers as attributes. It ends where the last of them does."""
    offsets = {
        name: getattr(layout, name).offset
        for name, kind in layout._fields_
        if kind is ctypes.c_int64
    }
    members = (_MemberDef * (len(offsets) + 1))(
        *(_MemberDef(name.encode(), _PY_T_LONGLONG, offset) for name, offset in offsets.items())
    )
    slots = (_TypeSlot * 3)(_TypeSlot(_PY_TP_MEMBERS, ctypes.addressof(members)))
    if on_hash is not None:
        slots[1] = _TypeSlot(_PY_TP_HASH, lib.address_of(on_hash))
    name = f"fern_task.{layout.__name__}".encode()
    spec = _TypeSpec(name, max(offsets.values()) + 8, 0, _PY_TPFLAGS_BASETYPE, slots)
    made = _type_from_spec(ctypes.byref(spec))
    # CPython keeps pointers to the names, and reads them until the very end.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((spec, members)))
    return made


if TYPE_CHECKING:

    class _Order:
        kind: int
        argument: int

    class _Step:
        reactor: int
        step: int
        value: int

    class _Turns(_Step): ...

else:
    _Order = _box_type(lib.BoxedOrder)
    _Step = _box_type(lib.BoxedStep, lib.batch_order)
    _Turns = _box_type(lib.BoxedStep, lib.batch_next)


class Order(_Order):
    """What a step is to do next."""

    __slots__ = ()

    def __init__(self, kind: int, argument: int = 0) -> None:
        self.kind = kind
        self.argument = argument


class StepBox(_Step):
    """`hash(box)` carries out `box.order` for its step, and gives the library's answer.

    When the step wakes, `value` is what its wait delivered.
    """

    # The slot follows the integers, and holds an object's address: it is the structure's `order`.
    __slots__ = ("order",)

    def __init__(self, reactor: int, step: int) -> None:
        self.reactor = reactor
        self.step = step
        self.order: Order = YIELD


class Turns(_Turns):
    """`hash(turns)` carries out its order, if it has one, and gives the next step that has woken.

    If none has, it gives its own step.
    """

    __slots__ = ("order",)

    def __init__(self, reactor: int, step: int, order: Order | None = None) -> None:
        self.reactor = reactor
        self.step = step
        if order is not None:
            self.order = order


YIELD = Order(lib.ORDER_YIELD)
PARK = Order(lib.ORDER_SLEEP, lib.FOREVER)
INTERRUPT = Order(lib.ORDER_INTERRUPT)
DROP = Order(lib.ORDER_DROP)

if object.__basicsize__ > lib.BOX_HEADER_SIZE or c_void_p.from_address(
    id(_probe := StepBox(0, 0)) + lib.BoxedStep.order.offset
).value != id(_probe.order):
    raise ImportError("fern_task does not support the way this interpreter lays out objects")
