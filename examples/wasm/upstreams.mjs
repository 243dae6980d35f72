// Awaits two slow upstreams at once, then races them: node upstreams.mjs build/fern_task.wasm
import { MILLISECOND, load, run, select } from "./steps.mjs";

const fern = await load(process.argv[2] ?? "build/fern_task.wasm");
const reactor = fern.fern_reactor_new();

function* fetch(name, latency, size) {
  try {
    return yield fern.fern_reactor_register_timer(reactor, latency * MILLISECOND, size);
  } finally {
    console.log(`${name} closed`);
  }
}

const both = run(fern, reactor, [fetch("origin", 30n, 512n), fetch("cache", 0n, 128n)]);
console.log(`run: ${both.results.join(" and ")} bytes`);

const first = select(fern, reactor, [fetch("origin", 60_000n, 512n), fetch("cache", 10n, 128n)]);
console.log(`select: step ${first.winner} won with ${first.result} bytes`);

process.exitCode = both.status || first.status || fern.fern_reactor_free(reactor) ? 1 : 0;
