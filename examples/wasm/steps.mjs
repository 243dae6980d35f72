// Runs steps on fern_task.wasm under Node's WASI. A step is a generator: it yields a token, and is
// resumed with that token's value. Values and tokens are BigInts.
import { readFile } from "node:fs/promises";
import { WASI } from "node:wasi";

export const READABLE = 1;
export const WRITABLE = 2;
export const DRY = -4101;
export const MILLISECOND = 1_000_000n;

const ORDER_WAIT = 0n;
const BY_INDEX = 1;
const [ROUND_WORDS, ORDER_WORDS, WOKEN_WORDS] = [6, 3, 2];

/** Gives the module's exports. `descriptors` may name the host's stdin, stdout and stderr. */
export async function load(path, descriptors = {}) {
  const wasi = new WASI({ version: "preview1", ...descriptors });
  const { instance } = await WebAssembly.instantiate(await readFile(path), wasi.getImportObject());
  wasi.initialize(instance);
  return instance.exports;
}

/** Gives {status, results}. A step that can never be resumed gets -1, and the status is DRY. */
export function run(fern, reactor, steps) {
  const results = steps.map(() => -1n);
  const status = drive(fern, reactor, steps, 0, steps.length, (index, result) => {
    results[index] = result;
    return false;
  });
  return { status, results };
}

/** Gives {status, winner, result} for the first step to return. The losers' finally blocks run. */
export function select(fern, reactor, steps) {
  const outcome = { winner: -1, result: -1n };
  // One step at a time, so that no loser's value has been drained when the winner is found.
  const status = drive(fern, reactor, steps, BY_INDEX, 1, (winner, result) => {
    Object.assign(outcome, { winner, result });
    return true;
  });
  return { status: status || (outcome.winner < 0 ? DRY : 0), ...outcome };
}

/** Resumes steps, at most `capacity` a call, until none waits or `finished` returns true. */
function drive(fern, reactor, steps, flags, capacity, finished) {
  const begun = fern.fern_batch_begin(reactor, flags);
  if (begun !== 0) return begun;
  capacity = Math.max(capacity, 1);
  const wokenAt = ROUND_WORDS + ORDER_WORDS * steps.length;
  const size = wokenAt + WOKEN_WORDS * capacity;
  const round = fern.fern_alloc(8 * size) >>> 0;
  // Any call may grow the memory, which detaches every view of it.
  const words = () => new BigInt64Array(fern.memory.buffer, round, size);
  let orders = [];
  let over = false;
  const resume = (index, value) => {
    const next = steps[index].next(value);
    if (next.done) over ||= finished(index, next.value);
    else orders.push(ORDER_WAIT, BigInt(index), next.value);
  };
  try {
    if (round === 0) throw new RangeError("too many steps");
    steps.forEach((_, index) => resume(index));
    while (!over) {
      const fields = [round + 8 * ROUND_WORDS, orders.length / ORDER_WORDS, round + 8 * wokenAt, capacity, 0];
      words().set([reactor, ...fields.map(BigInt), ...orders]);
      orders = [];
      const count = Number(fern.fern_batch_round(round));
      if (count <= 0) return count;
      const woken = words().slice(wokenAt, wokenAt + WOKEN_WORDS * count);
      for (let i = 0; i < woken.length; i += WOKEN_WORDS) resume(Number(woken[i]), woken[i + 1]);
    }
    return 0;
  } finally {
    for (let i = 0; i < orders.length; i += ORDER_WORDS) fern.fern_reactor_withdraw(reactor, orders[i + 2]);
    fern.fern_batch_end(reactor);
    fern.fern_free(round);
    for (const step of steps) step.return();
  }
}
