// Runs steps.txt, and the example, on the module that FERN_WASM names.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, openSync, readFileSync, readSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { MILLISECOND, READABLE, WRITABLE, load, run, select } from "../../examples/wasm/steps.mjs";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

function emptyPipe() {
  const folder = mkdtempSync(join(tmpdir(), "fern-"));
  execFileSync("mkfifo", [join(folder, "pipe")]);
  const fd = openSync(join(folder, "pipe"), "r+");
  rmSync(folder, { recursive: true });
  return fd;
}

const [SILENT, ROOMY, FILE] = [0, 1, 2];
const descriptors = { stdin: emptyPipe(), stdout: emptyPipe(), stderr: openSync(beside("steps.txt")) };
const fern = await load(process.env.FERN_WASM, descriptors);

function play(source, mode, scripts) {
  const reactor = fern.fern_reactor_new();
  const trace = [];
  let last = 0n;
  const idle = () =>
    source === "descriptor"
      ? fern.fern_reactor_register_fd(reactor, SILENT, READABLE)
      : fern.fern_reactor_register_timer(reactor, 3_600_000n * MILLISECOND, 0n);

  function start(wait) {
    if (wait === "same") return last;
    if (wait === "zero") return 0n;
    if (wait === "never") return 1n << 40n;
    if (wait === "idle" || wait === "late" || wait === "gone") {
      const token = idle();
      if (wait === "late") assert.equal(fern.fern_reactor_set_deadline(reactor, token, fern.fern_now() + MILLISECOND), 0);
      if (wait === "gone") assert.equal(fern.fern_reactor_withdraw(reactor, token), 0);
      return token;
    }
    if (wait[0] === "s") return fern.fern_reactor_register_timer(reactor, BigInt(wait.slice(1)) * MILLISECOND, BigInt(wait.slice(1)));
    if (source === "memory") return fern.fern_reactor_register(reactor, BigInt(wait));
    if (source === "timer") return fern.fern_reactor_register_timer(reactor, 0n, BigInt(wait));
    return fern.fern_reactor_register_fd(reactor, ROOMY, WRITABLE);
  }

  function* step(script, index) {
    if (script[0] === "=") return BigInt(script.slice(1));
    let value;
    for (const wait of script.split(",")) {
      value = "drop";
      try {
        value = yield (last = start(wait));
        if (source === "descriptor" && !isNaN(wait) && value === BigInt(WRITABLE)) value = BigInt(wait);
      } finally {
        trace.push(`${index}:${value}`);
      }
    }
    return value;
  }

  const got = (mode === "run" ? run : select)(fern, reactor, scripts.map(step));
  assert.equal(fern.fern_reactor_pending(reactor), 0n);
  assert.equal(fern.fern_reactor_free(reactor), 0);
  return [[got.status, ...(got.results ?? [got.winner, got.result])].join(" "), trace.join(" ")];
}

for (const row of readFileSync(beside("steps.txt"), "utf8").match(/^[^#\n].*/gm)) {
  const [name, mode, steps, ...want] = row.split("|").map((cell) => cell.trim());
  for (const source of ["memory", "timer", "descriptor"]) {
    test(`${name} (${source})`, () => assert.deepEqual(play(source, mode, steps.match(/\S+/g) ?? []), want));
  }
}

test("poll drains descriptors of every sort", () => {
  const reactor = fern.fern_reactor_new();
  const out = fern.fern_alloc(16);
  const delivered = (fd, events) => {
    const token = fern.fern_reactor_register_fd(reactor, fd, events);
    assert.equal(fern.fern_reactor_poll(reactor, out, out + 8, 1), 1n);
    const [drained, value] = new BigInt64Array(fern.memory.buffer, out, 2);
    assert.equal(drained, token);
    return Number(value);
  };
  assert.equal(delivered(FILE, READABLE), READABLE);
  assert.equal(delivered(99, READABLE), -9);
  assert.equal(delivered(SILENT, READABLE | WRITABLE), WRITABLE);
  writeSync(descriptors.stdin, "x");
  assert.equal(delivered(SILENT, READABLE), READABLE);
  readSync(descriptors.stdin, Buffer.alloc(1));
  assert.equal(fern.fern_reactor_poll(reactor, 0, 0, 1), -22n);
  assert.equal(fern.fern_reactor_free(reactor), 0);
  assert.equal(fern.fern_reactor_pending(reactor), -4100n);
  fern.fern_free(out);
});

test("the example", () => {
  const output = execFileSync(process.execPath, ["--no-warnings", beside("../../examples/wasm/upstreams.mjs"), process.env.FERN_WASM]);
  assert.match(output.toString(), /run: 512 and 128 bytes\ncache closed\norigin closed\nselect: step 1 won with 128 bytes\n$/);
});
