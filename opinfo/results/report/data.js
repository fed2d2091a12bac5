// The results as objects. A cell is a test, and a share is the samples that one cause has in one cell.
const byId = (id) => document.getElementById(id);
const { kinds, gaps, runs, calls, prefix, dtypeAliases } = JSON.parse(byId("summary").textContent);
const kindsByName = new Map(kinds.map((kind) => [kind.name, kind]));
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const cellId = (record, backend, dtype) => `${record}-${backend}-${dtype}`;

const cells = [];
for (const run of runs) {
  run.causes = run.causes.map((cause) => ({ ...cause, run, kind: kindsByName.get(cause.kind), shares: [] }));
  for (const [record, byDtype] of Object.entries(run.cells)) {
    const op = Object.hasOwn(run.variants, record) ? run.variants[record] : record;
    for (const [dtype, [kind, isKnown, line, passed = 0, postponed, shares = []]] of Object.entries(byDtype)) {
      const cell = { run, op, record, dtype, kind: kindsByName.get(kind), isKnown, line, passed, postponed };
      cell.id = cellId(record, run.label, dtype);
      cell.shares = shares.map(([number, count, unexpected], place) =>
        ({ cell, cause: run.causes[number], count, unexpected, place }));
      for (const share of cell.shares) share.cause.shares.push(share);
      cells.push(cell);
    }
  }
}
const cellsById = new Map(cells.map((cell) => [cell.id, cell]));

const causes = runs.flatMap((run) => run.causes);
for (const cause of causes) {
  Object.assign(cause, { count: sum(cause.shares, "count"), unexpected: sum(cause.shares, "unexpected") });
}
// What turned a run red comes first. Otherwise they keep the order of `opinfo triage`.
causes.sort((a, b) => !a.unexpected - !b.unexpected || a.harm - b.harm);
causes.forEach((cause, index) => (cause.rank = index + 1));

// The messages are most of the file. They are unpacked after the page shows, and parsed as they are needed.
let lines = null;
async function unpackDetails() {
  const text = atob(byId("details").textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  lines = (await new Response(stream).text()).split("\n");
}

const detailsOf = (cell) => (cell.details ??= JSON.parse(lines[cell.line]));

// Each holds the samples that failed with one message.
const groupsOf = (share) => (share.groups ??= detailsOf(share.cell).failures[share.place].map(
  ([samples, message, xfail, example, call, blamed, kernelCall]) =>
    ({ samples, message, xfail, example, call, blamed, kernelCall })));

const samplesOf = (group) => Object.entries(group.samples)
  .flatMap(([name, number]) => calls[number].split(" ").map((call) => `${name}/${call}`));
