"use strict";
const byId = (id) => document.getElementById(id);
const { states, outcomes, gaps, runs, ways } = JSON.parse(byId("summary").textContent);
// A line for each test, parsed when its cell is opened. They are most of the file, and load after the matrix shows.
let lines = [];
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const listed = (counts) => Object.entries(counts).map(([outcome, n]) => `${number(n)}\u00a0${outcome}`).join(", ");
const FILTERS = ["search", "backend", "dtype", "outcome"];
const ROWS_AT_ONCE = 60;
const chosenStates = new Set();
let openCell = null;

// Strings among the children become text nodes, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

const cells = runs.flatMap((run) =>
  Object.entries(run.cells).flatMap(([record, byDtype]) =>
    Object.entries(byDtype).map(([dtype, [state, line, counts]]) => (
      { run, record, dtype, state: states[state], line, counts: counts ?? {}, id: `${record}-${run.label}-${dtype}` }
    ))));
const cellsById = new Map(cells.map((cell) => [cell.id, cell]));
const cellOfElement = new WeakMap();

function showRuns() {
  byId("gaps").append(...gaps.map((gap) => make("div", "", gap)));
  for (const run of runs) {
    const ours = cells.filter((cell) => cell.run === run);
    const bar = make("div", "bar");
    for (const state of states) {
      const count = ours.filter((cell) => cell.state === state).length;
      if (count) bar.appendChild(make("i", state.name)).style.flexGrow = count;
    }
    const { device, ...versions } = run.environment;
    const facts = [device, ...Object.entries(versions).map((fact) => fact.join("\u00a0"))];
    const badge = make("span", `badge ${{ green: "passed", failed: "wrong" }[run.verdict] ?? "lacking"}`, run.verdict);
    const card = make("section", "run", make("h2", "", run.label, badge), bar,
      make("p", "", `${counted(ours.length, "test")} in ${run.seconds.toFixed(0)} s; samples: ${listed(run.samples)}`),
      make("p", "faint", facts.join(", ")),
      run.selection && make("details", "", make("summary", "", "A selection of the tests"), make("pre", "", run.selection)));
    card.title = `Started ${run.started}`;
    byId("runs").append(card);
  }
}

function showFilters() {
  const options = {
    backend: runs.map((run) => run.label),
    dtype: new Set(runs.flatMap((run) => run.dtypes)),
    outcome: outcomes.filter((outcome) => runs.some((run) => run.samples[outcome])),
  };
  for (const [id, values] of Object.entries(options)) for (const value of values) byId(id).add(new Option(value));
  for (const id of FILTERS) byId(id).addEventListener("input", applyFilters);
  for (const state of states) {
    const count = cells.filter((cell) => cell.state === state).length;
    if (!count) continue;
    const swatch = make("span", `swatch ${state.name}`, state.mark);
    const button = make("button", "", swatch, state.label, make("span", "faint", number(count)));
    button.title = "Show only these";
    button.ariaPressed = false;
    button.onclick = () => {
      if (!chosenStates.delete(state)) chosenStates.add(state);
      button.ariaPressed = chosenStates.has(state);
      applyFilters();
    };
    byId("legend").append(button);
  }
}

function applyFilters() {
  const [search, backend, dtype, outcome] = FILTERS.map((id) => byId(id).value);
  const text = search.trim().toLowerCase();
  const inView = cells.filter((cell) =>
    (!backend || cell.run.label === backend) && (!dtype || cell.dtype === dtype));
  // Messages are searched only if no operator has that name, or "sum" would find every message that quotes one.
  const isName = cells.some((cell) => cell.record.toLowerCase().includes(text));
  const inJson = JSON.stringify(text).slice(1, -1)
    .replace(/[<\u007f-\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const matching = new Set(inView.filter((cell) =>
    (!chosenStates.size || chosenStates.has(cell.state)) && (!outcome || cell.counts[outcome]) &&
    (isName ? cell.record.toLowerCase().includes(text) : lines[cell.line]?.toLowerCase().includes(inJson))));
  const records = [...new Set([...matching].map((cell) => cell.record))].sort();
  const columns = runs.filter((run) => !backend || run.label === backend)
    .map((run) => [run, run.dtypes.filter((each) => !dtype || each === dtype)])
    .filter(([, dtypes]) => dtypes.length);
  byId("shown").textContent = `${counted(records.length, "operator")}, ${counted(matching.size, "test")}`;
  showMatrix(records, columns, matching);
}

function showMatrix(records, columns, matching) {
  const widths = make("colgroup", "", make("col"));
  widths.firstChild.style.width = `${Math.min(46, Math.max(12, ...records.map((name) => name.length))) * 7.3 + 8}px`;
  const [backends, dtypeNames] = [make("tr", "", make("th")), make("tr", "", make("th"))];
  for (const [run, dtypes] of columns) {
    const gap = make("col", "gap");
    gap.style.width = `${Math.max(14, run.label.length * 8 - dtypes.length * 22)}px`;
    widths.append(...dtypes.map(() => make("col")), gap);
    backends.appendChild(make("th", "", run.label)).colSpan = dtypes.length;
    backends.append(make("th"));
    dtypeNames.append(...dtypes.map((dtype) => make("th", "", make("span", "", dtype))), make("th"));
  }
  const body = make("tbody");
  const addRows = (start) => {
    for (const record of records.slice(start, start + ROWS_AT_ONCE)) body.append(matrixRow(record, columns, matching));
    // A screenful at a time keeps typing quick. A newer search replaces the body, which ends this.
    if (start + ROWS_AT_ONCE < records.length) setTimeout(() => body.isConnected && addRows(start + ROWS_AT_ONCE));
  };
  addRows(0);
  byId("matrix").replaceChildren(widths, make("thead", "", backends, dtypeNames), body);
}

function matrixRow(record, columns, matching) {
  const row = make("tr", "", make("th", "", record));
  for (const [run, dtypes] of columns) {
    for (const dtype of dtypes) {
      const cell = cellsById.get(`${record}-${run.label}-${dtype}`);
      const element = row.appendChild(make("td", cell?.state.name, cell?.state.mark));
      if (!cell) continue;
      cell.element = element;
      cellOfElement.set(element, cell);
      element.title = `${cell.id}: ${cell.state.label}`;
      element.tabIndex = cell.state.name === "passed" ? -1 : 0;
      if (!matching.has(cell)) element.dataset.dim = "";
      if (cell === openCell) element.ariaSelected = true;
    }
    row.append(make("td"));
  }
  return row;
}

// A span for each word, so that lines do not break inside an option.
const asWords = (command) => command.split(/( )/).map((word) => (word === " " ? word : make("span", "", word)));

function commandBox(command) {
  const [text, copy] = [make("pre", "", ...asWords(command)), make("button", "", "copy")];
  copy.onclick = () => {
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent);
  };
  return make("div", "command", text, copy);
}

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

function causeCard(rerun, [outcome, xfail, samples, stage, example, call, message]) {
  const names = Object.entries(samples).flatMap(([name, index]) => ways[index].split(" ").map((way) => `${name}/${way}`));
  const commandFor = (name) => `${rerun} ${quoted(`--case=${name}`)}`;
  const command = commandBox(commandFor(example ?? names[0]));
  const isLack = outcome === "unsupported" || outcome === "fallback";
  const colour = xfail ? (isLack ? "known-lack" : "known-fault") : isLack ? "lacking" : "wrong";
  const what = example ? ` at stage ${stage}, ${counted(names.length, "sample")}`
    : ` in ${number(names.length)} more; rerun one to see its message`;
  const card = make("section", "cause", make("h3", "", make("span", `badge ${colour}`, outcome), what),
    xfail && make("p", "faint", `Expected: ${xfail}`),
    example && make("pre", "name", example), call && make("pre", "faint", call), message && make("pre", "", message),
    command);
  if (names.length > 1 || !example) {
    const list = make("div", "names");
    for (const name of names) list.append(make("button", "", name));
    list.onclick = ({ target }) => {
      if (target !== list) command.firstChild.replaceChildren(...asWords(commandFor(target.textContent)));
    };
    card.append(make("details", "", make("summary", "", "The samples; choose one for its command"), list));
  }
  return card;
}

function describe(cell) {
  if (!cell.line) return [make("p", "problem", "This test was planned, and its run ended without a result for it.")];
  if (!lines.length) return [make("p", "faint", "Loading…")];
  const [rerun, seconds, [error, worst], problems, leftOut, causes] = JSON.parse(lines[cell.line]);
  return [
    make("p", "", `${listed(cell.counts)} · ${seconds.toFixed(2)} s`),
    worst && make("p", "faint", `Largest error that passed: ${number(error)} ULPs, in ${worst}`),
    ...leftOut.map(([why, count]) => make("p", "faint", `${number(count)} left out: ${why}`)),
    ...problems.map((problem) => make("pre", "problem", problem)),
    !causes.length && commandBox(rerun),
    ...causes.map((cause) => causeCard(rerun, cause)),
  ].filter(Boolean);
}

function show(cell) {
  openCell?.element?.removeAttribute("aria-selected");
  openCell = cell;
  const panel = byId("detail");
  panel.hidden = !cell;
  history.replaceState(null, "", cell ? `#${encodeURIComponent(cell.id)}` : "#");
  if (!cell) return;
  if (cell.element) cell.element.ariaSelected = true;
  const close = make("button", "close", "×");
  close.ariaLabel = "Close";
  close.onclick = () => show(null);
  panel.replaceChildren(close, make("h2", "", `${cell.record} · ${cell.run.label} · ${cell.dtype}`), ...describe(cell));
  panel.scrollTop = 0;
}

function showLinkedCell() {
  show(cells.find((cell) => location.hash && `#${encodeURIComponent(cell.id)}` === location.hash));
}

const showTarget = ({ target }) => cellOfElement.has(target) && show(cellOfElement.get(target));
byId("matrix").addEventListener("click", showTarget);
addEventListener("keydown", (event) => (event.key === "Escape" ? show(null) : event.key === "Enter" && showTarget(event)));
addEventListener("hashchange", showLinkedCell);
showRuns();
showFilters();
applyFilters();
addEventListener("DOMContentLoaded", () => {
  lines = byId("details").textContent.split("\n");
  if (byId("search").value) applyFilters();
  showLinkedCell();
});
