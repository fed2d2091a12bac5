// The page itself. All that it shows follows from `view`, which is kept in the address.
const FILTERS = { search: "", backend: "", dtype: "", kinds: "", unexpected: "" };
const NOTHING_OPEN = { cell: "", cause: "", sample: "" };
const FIRST_CAUSES = 8, MOST_ANSWERS = 4, ROWS_AT_ONCE = 60;
const isNarrow = matchMedia("(max-width: 900px)");
const cellOfElement = new WeakMap();
let view = { ...FILTERS, ...NOTHING_OPEN };
let drawn = {}; // what the lists and the panel were last drawn for
let opener = null; // gets the focus back when the panel closes
let isTyping = false;

function addressOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  view = Object.fromEntries(Object.keys(view).map((key) => [key, given.get(key) ?? ""]));
  view.cell ||= [...given.keys()].find((key) => cellsById.has(key)) ?? ""; // a bare id
  // The address may come from the page of another run.
  if (!runs.some((run) => run.label === view.backend)) view.backend = "";
  if (!dtypes.includes(view.dtype)) view.dtype = "";
  view.kinds = view.kinds.split(",").filter((name) => byId(`kind-${name}`)).join();
  isTyping = false;
  draw();
}

function remember(changes, { replace = false } = {}) {
  const before = addressOf(view);
  view = { ...view, ...changes };
  if (addressOf(view) !== before) history[replace ? "replaceState" : "pushState"](null, "", addressOf(view));
}

// One step for Back. The letters of one search are one step too.
function go(changes) {
  const isSearch = Object.keys(changes).join() === "search";
  remember(changes, { replace: isSearch && isTyping });
  isTyping = isSearch;
  draw();
}

function closePanel() {
  go(NOTHING_OPEN);
}

function draw() {
  const filters = JSON.stringify([Object.keys(FILTERS).map((key) => view[key]), !!(view.search && lines)]);
  if (filters !== drawn.filters) drawLists();
  const [cell, cause] = [cellsById.get(view.cell), causes[view.cause - 1]];
  const [open, panel] = [cell ?? cause, JSON.stringify([cell?.id, cause?.rank, !!lines])];
  for (const element of document.querySelectorAll("[aria-current]")) element.ariaCurrent = null;
  if (open?.element) open.element.ariaCurrent = true;
  const hadFocus = byId("detail").contains(document.activeElement);
  byId("detail").hidden = !open;
  byId("main").inert = !!open && isNarrow.matches;
  if (open && panel !== drawn.panel) {
    if (!hadFocus) opener = open;
    fillPanel(cell, cause);
  } else if (!open && hadFocus) {
    (opener?.element?.isConnected ? opener.element : byId("causes-heading")).focus();
  }
  drawn = { filters, panel };
}

function drawLists() {
  for (const id of ["search", "backend", "dtype"]) if (byId(id).value !== view[id]) byId(id).value = view[id];
  byId("unexpected").checked = !!view.unexpected;
  byId("clear").hidden = !Object.keys(FILTERS).some((key) => view[key]);
  for (const button of byId("legend").children) button.ariaPressed = view.kinds.split(",").includes(button.value);
  const found = select(view);
  const answered = view.search && found.named.length <= MOST_ANSWERS ? found.named : [];
  byId("answers").replaceChildren(...answered.map((cell) => link({ cell: cell.id }, `answer ${cell.kind.name}`,
    make("span", "faint", `Can ${placeOf(cell)} be trusted?`), make("b", "", cell.kind.answer), tally(cell))));
  drawCauses(causes.filter((cause) => cause.shares.some((share) => found.shares.has(share))));
  drawMatrix(found.cells);
}

// A screenful at a time keeps typing quick. A newer search takes the list off the page, which ends this.
function fillSlowly(list, items, toElement, start = 0) {
  list.append(...items.slice(start, start + ROWS_AT_ONCE).map(toElement));
  if (start + ROWS_AT_ONCE >= items.length) return;
  setTimeout(() => list.isConnected && fillSlowly(list, items, toElement, start + ROWS_AT_ONCE));
}

function drawCauses(found) {
  const list = Object.assign(make("ol"), { id: "causes" });
  list.style.setProperty("--digits", `${`${causes.length}`.length + 0.2}ch`);
  byId("causes").replaceWith(list);
  byId("causes-shown").textContent = !causes.length ? "nothing: no sample fails"
    : `${found.length < causes.length ? `${number(found.length)} of ` : ""}${counted(causes.length, "cause")}`;
  list.append(...found.slice(0, FIRST_CAUSES).map(causeRow));
  const [more, rest] = [byId("more"), found.slice(FIRST_CAUSES)];
  Object.assign(more, { hidden: !rest.length, textContent: `Show the other ${number(rest.length)}` });
  more.onclick = () => {
    fillSlowly(list, rest, causeRow);
    rest[0].element.focus();
    more.hidden = true;
  };
}

function causeRow(cause) {
  const where = `${someOf(cause.operators.map(shortName), 3)}${runs.length > 1 ? ` on ${cause.run.label}` : ""}`;
  cause.element = link({ cause: cause.rank }, "cause",
    make("span", "rank", `${cause.rank}`), swatch(cause.kind),
    make("span", "title", ...titleOf(cause)), expectedness(cause),
    make("span", "faint", `${extentOf(cause)} · ${where}`));
  return make("li", "", cause.element);
}

function drawMatrix(found) {
  const records = [...new Set([...found].map((cell) => cell.record))]
    .sort((a, b) => (bareNames.get(a) < bareNames.get(b) ? -1 : 1));
  const columns = runs.filter((run) => !view.backend || run.label === view.backend)
    .map((run) => [run, run.dtypes.filter((dtype) => !view.dtype || dtype === view.dtype)])
    .filter(([, own]) => own.length);
  byId("shown").textContent = found.size ? `${counted(records.length, "operator")}, ${counted(found.size, "test")}`
    : "no test matches";
  const widths = make("colgroup", "", make("col", "names"));
  widths.firstChild.style.setProperty("--letters", Math.max(10, ...records.map((name) => shortName(name).length)));
  const [backends, dtypeNames] = [make("tr", "", make("td")), make("tr", "", make("td"))];
  for (const [run, own] of columns) {
    const gap = make("col", "gap");
    gap.style.setProperty("--least", `${run.label.length * 8 - own.length * 18}px`);
    widths.append(...own.map(() => make("col")), gap);
    backends.appendChild(make("th", "", run.label)).colSpan = own.length;
    backends.append(make("td"));
    dtypeNames.append(...own.map((dtype) => make("th", "", make("span", "", dtype))), make("td"));
  }
  const body = make("tbody");
  byId("matrix").replaceChildren(widths, make("thead", "", backends, dtypeNames), body);
  byId("scroller").hidden = !found.size;
  fillSlowly(body, records, (record) => matrixRow(record, columns, found));
  body.querySelector("[title]:not(th, .dim)")?.setAttribute("tabindex", 0);
}

function matrixRow(record, columns, found) {
  const row = make("tr", "", Object.assign(make("th", "", shortName(record)), { title: record }));
  for (const [run, own] of columns) {
    for (const dtype of own) {
      const cell = cellsById.get(cellId(record, run.label, dtype));
      const element = row.appendChild(make("td", cell?.kind.name, cell?.kind.mark));
      if (!cell) continue;
      cell.element = element;
      cellOfElement.set(element, cell);
      element.title = element.ariaLabel = `${cell.id}: ${cell.isKnown ? "known: " : ""}${cell.kind.label}`;
      element.tabIndex = -1;
      if (cell.isKnown) element.classList.add("known");
      if (!found.has(cell)) element.classList.add("dim");
      if (cell.id === view.cell) element.ariaCurrent = true;
    }
    row.append(make("td"));
  }
  return row;
}

function runCard(run) {
  const own = cells.filter((cell) => cell.run === run);
  const bar = make("div", "bar");
  for (const kind of kinds) {
    const count = own.filter((cell) => cell.kind === kind).length;
    if (count) Object.assign(bar.appendChild(make("i", kind.name)), { title: `${kind.label}: ${counted(count, "test")}` })
      .style.flexGrow = count;
  }
  // A job that is green by its xfails still has the faults that they expect.
  const [colour, verdict] = run.verdict !== "green" ? [run.verdict === "failed" ? "wrong" : "special", run.verdict]
    : run.causes.length ? ["inaccurate", "known faults only"] : ["passed", "all passed"];
  const [failed, unexpected, passed] = [sum(run.causes, "count"), sum(run.causes, "unexpected"), sum(own, "passed")];
  const crashes = sum(run.causes.filter((cause) => cause.kind.name === "crash"), "count");
  const { device, ...versions } = run.environment;
  const facts = Object.entries(versions).map((fact) => fact.join("\u00a0")).join(", ");
  return make("section", "run", make("h2", "", run.label, make("span", `badge ${colour}`, verdict)), bar,
    make("p", "", `${number(passed)} of ${counted(passed + failed, "sample")} pass.`,
      failed && ` ${number(failed)} fail from ${counted(run.causes.length, "cause")}`,
      failed && (hasKnown ? `, ${number(unexpected)} unexpectedly.` : "."),
      crashes && ` ${number(crashes)} crash or hang.`),
    make("details", "faint", make("summary", "", `${run.selection ? "Part of the suite on " : ""}${device ?? run.name}`),
      make("p", "", `${facts}. ${counted(own.length, "test")} in ${run.seconds.toFixed(0)} s, from ${run.started}.`),
      run.selection && make("pre", "", run.selection)));
}

function setUpFilters() {
  for (const run of runs) byId("backend").add(new Option(run.label));
  byId("backend").hidden = runs.length < 2;
  for (const dtype of dtypes) byId("dtype").add(new Option(dtype));
  for (const id of ["search", "backend", "dtype"]) byId(id).oninput = () => go({ [id]: byId(id).value });
  byId("search").onchange = () => (isTyping = false);
  byId("unexpected").oninput = ({ target }) => go({ unexpected: target.checked ? "yes" : "" });
  byId("clear").onclick = () => {
    go(FILTERS);
    byId("search").focus();
  };
  for (const kind of kinds) {
    if (!cells.some((cell) => cell.kind === kind) && !causes.some((cause) => cause.kind === kind)) continue;
    const button = byId("legend").appendChild(make("button", "", swatch(kind), kind.label));
    Object.assign(button, { id: `kind-${kind.name}`, value: kind.name, title: "Show only these" });
    button.onclick = () => {
      const chosen = new Set(view.kinds.split(",").filter(Boolean));
      if (!chosen.delete(kind.name)) chosen.add(kind.name);
      go({ kinds: [...chosen].join() });
    };
  }
}

// The matrix is one stop for Tab, and the arrows move within it.
function setUpMatrix() {
  const matrix = byId("matrix");
  const open = (element) => cellOfElement.has(element) && go({ ...NOTHING_OPEN, cell: cellOfElement.get(element).id });
  matrix.onclick = ({ target }) => open(target);
  matrix.addEventListener("focusin", ({ target }) => {
    matrix.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  });
  matrix.onkeydown = (event) => {
    const below = (row, { cellIndex }) => row?.cells[cellIndex];
    const step = {
      ArrowLeft: (element) => element.previousElementSibling,
      ArrowRight: (element) => element.nextElementSibling,
      ArrowUp: (element) => below(element.parentElement.previousElementSibling, element),
      ArrowDown: (element) => below(element.parentElement.nextElementSibling, element),
    }[event.key];
    if (event.altKey || event.metaKey || !(step || ["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    if (!step) return open(event.target);
    let next = step(event.target);
    while (next && !cellOfElement.has(next)) next = step(next);
    next?.focus();
  };
}

byId("gaps").append(...gaps.map((gap) => make("div", "", gap)));
byId("runs").append(...runs.map(runCard));
setUpFilters();
setUpMatrix();
for (const name of ["causes", "matrix"]) {
  byId(`to-${name}`).onclick = () => {
    byId(`${name}-heading`).focus({ preventScroll: true });
    byId(`${name}-heading`).scrollIntoView();
  };
}
addEventListener("click", (event) => {
  const changes = event.target.closest("a")?.changes;
  if (!changes || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
});
addEventListener("keydown", (event) => event.key === "Escape" && event.target !== byId("search") && closePanel());
addEventListener("popstate", readAddress);
isNarrow.onchange = draw;
readAddress();
addEventListener("DOMContentLoaded", () => unpackDetails().then(draw));
