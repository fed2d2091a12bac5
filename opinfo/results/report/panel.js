// What an opened cell or cause shows, and the elements that the whole page is made of.
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const shortName = (record) => record.replace(/^nn\.functional\./, "F.");
const someOf = (names, most) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

// Strings among the children become text nodes, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// To the same filters with another cell or cause open. `page.js` follows it.
function link(target, className, ...children) {
  const element = make("a", className, ...children);
  element.changes = { cell: "", cause: "", sample: "", ...target };
  element.href = addressOf({ ...view, ...element.changes });
  return element;
}

function swatch(kind, isKnown) {
  const element = make("span", `swatch ${kind.name}${isKnown ? " known" : ""}`, kind.mark);
  element.ariaHidden = true;
  return element;
}

const titleOf = ({ kernel, title }) =>
  (kernel && title.startsWith(kernel) ? [make("code", "", kernel), title.slice(kernel.length)] : [title]);

const placeOf = (cell) => `${cell.record} in ${cell.dtype} on ${cell.run.label}`;

// With no known failure to tell them from, every cause would say "unexpected".
const hasKnown = causes.some((cause) => cause.unexpected < cause.count);

function expectedness({ count, unexpected }) {
  if (!hasKnown) return null;
  if (!unexpected) return make("span", "tag", "known");
  return make("span", "tag new", unexpected < count ? `${number(unexpected)} unexpected` : "unexpected");
}

function commandBox(purpose, command) {
  // A span for each word, so that lines do not break inside an option.
  const text = make("pre", "", ...command.split(/( )/).map((word) => (word === " " ? word : make("span", "", word))));
  const copy = make("button", "copy", "Copy");
  copy.ariaLive = "polite";
  copy.onclick = async () => {
    let isCopied = true;
    try {
      await navigator.clipboard.writeText(command);
    } catch { // as when the page is served without HTTPS
      getSelection().selectAllChildren(text);
      isCopied = document.execCommand("copy");
    }
    copy.textContent = isCopied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (copy.textContent = "Copy"), 3000);
  };
  return make("div", "command", make("div", "faint", purpose, copy), text);
}

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

function describeSample(cell, name, group) {
  const options = `${detailsOf(cell).options} ${quoted(`--case=${name}`)}`;
  return [
    // The results hold the call of one sample for each message.
    name === group.example && make("pre", "call", group.call),
    make("pre", "message", group.message),
    name === group.blamed && group.kernelCall && make("pre", "call", `The kernel's call: ${group.kernelCall}`),
    group.xfail && make("p", "reason", make("b", "", "Known fault. "), group.xfail),
    commandBox("Run it again", `opinfo run ${options}${group.xfail ? " --runxfail" : ""}`),
    commandBox("Shrink it into a script", `opinfo repro ${options}`),
  ].filter(Boolean);
}

function sampleChooser(share, example) {
  const groups = groupsOf(share).toSorted((a, b) => !!a.xfail - !!b.xfail);
  const groupOf = new Map(groups.flatMap((group) => samplesOf(group).map((name) => [name, group])));
  const names = make("select", "samples");
  for (const name of groupOf.keys()) names.add(new Option(name));
  const sought = view.search.trim().toLowerCase();
  const found = sought && [...groupOf].find(([name, group]) => `${name} ${group.message}`.toLowerCase().includes(sought));
  const first = [view.sample, found?.[0], example, groups[0].example].find((name) => groupOf.has(name));
  if (first) names.value = first;
  const body = make("div");
  const show = () => body.replaceChildren(...describeSample(share.cell, names.value, groupOf.get(names.value)));
  names.onchange = () => {
    show();
    remember({ sample: names.value }, { replace: true });
  };
  show();
  return [make("label", "chooser", make("span", "faint", counted(share.count, "sample")), names), body];
}

// How many of its samples end in each way.
function tally(cell) {
  const counts = new Map();
  for (const { cause, count } of cell.shares) counts.set(cause.kind, (counts.get(cause.kind) ?? 0) + count);
  if (cell.passed) counts.set(kindsByName.get("passed"), cell.passed);
  return make("span", "tally", ...[...counts].map(([kind, count]) =>
    make("span", "", swatch(kind), `${kind.label}: ${counted(count, "sample")}`)),
    cell.postponed && make("span", "faint", `${number(cell.postponed)} more left out of this run`));
}

function describeCell(cell) {
  const answer = make("div", `answer ${cell.kind.name}`,
    make("span", "faint", "Can it be trusted?"), make("b", "", cell.kind.answer), tally(cell));
  if (cell.line === undefined) return [answer];
  const { options, seconds, largestError: [error, worst], problems, leftOut } = detailsOf(cell);
  const cards = cell.shares.toSorted((a, b) => a.cause.harm - b.cause.harm || a.cause.rank - b.cause.rank).map((share) =>
    make("section", "card",
      make("h3", "", swatch(share.cause.kind),
        make("span", "", link({ cause: share.cause.rank }, "", ...titleOf(share.cause)), " ", expectedness(share))),
      ...sampleChooser(share)));
  return [
    answer,
    ...problems.map((problem) => make("pre", "problem", problem)),
    ...cards,
    make("section", "card", make("h3", "", "The whole test"),
      commandBox(`Run it again (it took ${seconds.toFixed(2)} s)`, `opinfo run ${options}`),
      ...leftOut.map(([why, count]) => make("p", "faint", `${number(count)} left out: ${why}`)),
      worst && make("p", "faint",
        `The largest error that passed is in ${worst}: ${number(error)} ULPs, which are steps between neighbouring ` +
        "values of the dtype. Many steps are no fault where large terms cancel to a result near zero, since the " +
        "result may keep the rounding errors of those terms.")),
  ];
}

function describeCause(cause) {
  const [record, dtype, sample] = cause.example;
  const own = cause.shares.find(({ cell }) => cell.record === record && cell.dtype === dtype);
  // An example of what turned the run red, if anything did.
  const isTypical = !cause.unexpected || own.unexpected === own.count;
  const share = isTypical ? own : cause.shares.find((each) => each.unexpected);
  const tests = [...Map.groupBy(cause.shares, ({ cell }) => cell.record)]
    .sort(([, a], [, b]) => cause.operators.indexOf(a[0].cell.op) - cause.operators.indexOf(b[0].cell.op))
    .map(([name, shares]) => make("li", "", make("code", "", shortName(name)),
      make("span", "", ...shares.map(({ cell }) => link({ cell: cell.id }, "", cell.dtype)))));
  return [
    make("p", "facts", swatch(cause.kind), `${cause.kind.label} on ${cause.run.label}: ${extentOf(cause)}`,
      expectedness(cause)),
    make("section", "card", make("h3", "", link({ cell: share.cell.id }, "", `For example, ${placeOf(share.cell)}`)),
      ...sampleChooser(share, isTypical && sample)),
    make("section", "card", make("h3", "", "The tests that it fails"), make("ul", "tests", ...tests)),
  ];
}

const extentOf = (cause) => `${counted(cause.count, "sample")} in ${counted(cause.operators.length, "operator")}` +
  (cause.unlocks ? `; it would unlock ${number(cause.unlocks)}` : "");

function fillPanel(cell, cause) {
  const close = make("button", "close", "×");
  close.ariaLabel = "Close";
  close.onclick = closePanel;
  const heading = make("h2", "", ...(cell ? [placeOf(cell)] : titleOf(cause)));
  Object.assign(heading, { id: "detail-heading", tabIndex: -1 });
  const body = !lines ? [make("p", "faint", "Loading…")] : cell ? describeCell(cell) : describeCause(cause);
  byId("detail").replaceChildren(make("header", "", heading, close), ...body);
  byId("detail").scrollTop = 0;
  heading.focus();
}
