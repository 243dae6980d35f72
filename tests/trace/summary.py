"""Prints what a trace holds, a fact a line, for tests/c/trace.c. It fails on a trace that is not well formed.

With TEST_PERFETTO set, the slices and arrows are those that Perfetto's trace processor finds.
"""

import json
import os
import sys
from collections import Counter


def read_events(path):
    with open(path, encoding="utf-8", errors="strict") as file:
        events = json.load(file)
    assert len({event["pid"] for event in events}) == 1
    lanes = {e["tid"]: e["args"]["name"] for e in events if e["ph"] == "M" and "tid" in e}
    open_slices, clocks, slices, tails, heads = {}, {}, [], {}, {}
    for event in (event for event in events if event["ph"] != "M"):
        lane, phase, time = event["tid"], event["ph"], event["ts"]
        assert time >= clocks.get(lane, 0), event
        assert (lane in open_slices) == (phase != "B"), event
        clocks[lane] = time
        if phase == "B":
            open_slices[lane] = event["name"]
        elif phase == "E":
            slices.append((lanes[lane], open_slices.pop(lane), event.get("args", {}).get("then")))
        else:
            ends = tails if phase == "s" else heads
            assert event["id"] not in ends, event
            ends[event["id"]] = (open_slices[lane], time)
    joined = tails.keys() & heads.keys()
    assert all(tails[arrow][1] <= heads[arrow][1] for arrow in joined)
    return slices, [(tails[arrow][0], heads[arrow][0]) for arrow in joined], len(open_slices)


def main(path):
    slices, arrows, unfinished = read_events(path)
    if os.environ.get("TEST_PERFETTO"):
        import perfetto_ui

        slices, arrows, unfinished = perfetto_ui.read_events(path)
    print(f"unfinished {unfinished}")
    for lane in sorted({lane for lane, _, _ in slices}):
        print(f"lane {lane}")
    for name, count in Counter(name for _, name, _ in slices).items():
        print(f"turns {name!a} {count}")
    for name, then in {(name, then) for _, name, then in slices if then}:
        print(f"then {name!a} {then}")
    for (waker, woken), count in Counter(arrows).items():
        print(f"arrows {waker!a} {woken!a} {count}")


main(sys.argv[1])
