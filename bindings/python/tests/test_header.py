"""Holds the ctypes declarations against fern_task.h, with the C++ compiler as the judge."""

import ctypes
import subprocess
import tomllib
from pathlib import Path

import fern_task
from fern_task import _library as lib

# The binding passes handles and tokens as 64-bit integers, and every pointer alike.
PRELUDE = """
#include <fern_task.h>
#include <cstddef>
#include <type_traits>
template <class T> constexpr int shape() {
  if (std::is_pointer_v<T>) return 0;
  return (sizeof(T) == 8 || std::is_signed_v<T> ? 1 : -1) * int(sizeof(T));
}
template <int... shapes> struct signature {};
template <class R, class... A> signature<shape<R>(), shape<A>()...> signature_of(R (*)(A...));
"""


def shape(kind):
    if kind in (ctypes.c_void_p, ctypes.c_char_p):
        return 0
    size = ctypes.sizeof(kind)
    return size if size == 8 or (kind._type_.islower() and kind is not ctypes.c_bool) else -size


def claims():
    version = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    major, minor, patch = map(int, version["project"]["version"].split("."))
    yield f"FERN_VERSION == {major * 10000 + minor * 100 + patch}"
    for name, value in vars(lib).items():
        if name.isupper() and isinstance(value, int):
            yield f"FERN_{name} == {value}{'ULL' if value >= 2**63 else 'LL'}"
        elif isinstance(value, ctypes._CFuncPtr):
            shapes = ", ".join(str(shape(kind)) for kind in (value.restype, *value.argtypes))
            yield f"std::is_same_v<decltype(signature_of({value.__name__})), signature<{shapes}>>"
        elif hasattr(value, "c_name"):
            yield f"sizeof({value.c_name}) == {ctypes.sizeof(value)}"
            for field, kind in value._fields_:
                yield f"offsetof({value.c_name}, {field}) == {getattr(value, field).offset}"
                yield f"shape<decltype({value.c_name}::{field})>() == {field_shape(kind)}"


def field_shape(kind):
    return -ctypes.sizeof(kind) if issubclass(kind, ctypes.Array) else shape(kind)


def complaints(claims):
    command = ["c++", "-std=c++17", "-fsyntax-only", "-I", fern_task.include_path(), "-xc++", "-"]
    program = PRELUDE + "".join(f'static_assert({claim}, "{claim}");\n' for claim in claims)
    return subprocess.run(command, input=program, capture_output=True, text=True).stderr


def test_declarations_match_the_header():
    everything = list(claims())
    assert len(everything) > 120
    assert complaints(everything) == ""


def test_a_wrong_declaration_is_caught(monkeypatch):
    monkeypatch.setattr(lib.socket_fd, "restype", ctypes.c_int64)
    assert "fern_socket_fd" in complaints(claims())
