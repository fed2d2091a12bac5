// From the filters to the cells and shares that they select.
const PREFIX = new RegExp(prefix, "i");
const bare = (name) => name.replace(PREFIX, "").replace("::", ".").toLowerCase();
const dtypes = [...new Set(runs.flatMap((run) => run.dtypes))];
const bareNames = new Map(cells.flatMap(({ op, record }) => [op, record]).map((name) => [name, bare(name)]));

function dtypeNamed(word) {
  const name = word.replace(/^torch\./, "");
  return Object.hasOwn(dtypeAliases, name) ? dtypeAliases[name] : Object.values(dtypeAliases).find((each) => each === name)
    ?? dtypes.find((each) => each === name);
}

// The operators or records of exactly that name, however it is spelt.
function named(text) {
  const name = bare(text.replace(/\(\)$/, ""));
  const kernel = text.includes("aten") ? name.split(".")[0] : name; // less its overload
  const stems = [name, kernel, kernel.replace(/^(linalg|special|fft)_/, "$1."), kernel.replace(/^_|_$/g, "")];
  const found = stems.map((stem) => [...bareNames].filter(([, each]) => each === stem)).find((each) => each.length);
  return { kernel, names: new Set(found?.map(([name]) => name)) };
}

const wordsOf = (share) => (share.words ??= groupsOf(share)
  .map((group) => `${group.message}\n${group.xfail ?? ""}\n${Object.keys(group.samples).join("\n")}`).join("\n"));

// Says which cells the text names, and which shares of other cells it finds.
function matcherFor(text, wordEnd) {
  if (!text) return { cell: () => true };
  const { kernel, names } = named(text);
  const isBlamed = ({ cause }) => cause.kernel && bare(cause.kernel) === kernel;
  const isPart = (cell) => bareNames.get(cell.record).includes(kernel);
  // An operator's name is not looked for in messages, or "sum" would find each one that quotes it.
  if (names.size) {
    const isExact = bare(text) !== text;
    const isNamed = (cell) => names.has(cell.op) || names.has(cell.record);
    return { cell: isExact ? isNamed : (cell) => isNamed(cell) || isPart(cell), share: isBlamed, isNamed };
  }
  const escaped = text.replace(/[^\w\s]/g, "\\$&");
  const pattern = new RegExp(`${/^\w/.test(text) ? "(?<![a-z\\d])" : ""}${escaped}${wordEnd}`, "i");
  const isSample = (group) => samplesOf(group).some((name) => pattern.test(name));
  return {
    cell: (cell) => (text.includes("-") ? cell.id.toLowerCase().startsWith(text) : kernel && isPart(cell)),
    share: (share) => isBlamed(share) || pattern.test(share.cause.title) ||
      (lines && (pattern.test(wordsOf(share)) || (text.includes("/") && groupsOf(share).some(isSample)))),
  };
}

// Words that name a dtype or a backend narrow the search, as in "conv2d in fp16 on vulkan".
function parse(query) {
  const id = /test_op\[(.+?)\]/.exec(query)?.[1] ?? query.trim();
  const isTest = (cell) => cell.id === id || cellId(cell.record, cell.run.name, cell.dtype) === id;
  if (cells.some(isTest)) return { text: "", whole: "", isWithin: isTest };
  const words = id.toLowerCase().split(/\s+/);
  const backendNamed = (word) => runs.find((run) => run.name.toLowerCase() === word)?.name;
  const narrows = (word = "") => dtypeNamed(word) || backendNamed(word);
  const [wanted, backends] = [dtypeNamed, backendNamed].map((meaning) => words.map(meaning).filter(Boolean));
  const rest = words.filter((word, at) => !narrows(word) && !(["in", "on"].includes(word) && narrows(words[at + 1])));
  return {
    text: rest.join(" "),
    // It may be a message that mentions a dtype, or an operator such as `half`.
    whole: rest.length < words.length && (rest.length || named(id).names.size) ? words.join(" ") : "",
    isWithin: (cell) =>
      (!wanted.length || wanted.includes(cell.dtype)) && (!backends.length || backends.includes(cell.run.name)),
  };
}

const isRed = (cell) => !cell.isKnown && !["passed", "skipped"].includes(cell.kind.name);

// Whole words if any are found, so that "inf" does not find "inferred"; else the starts of words.
function select(view) {
  const found = selectBy(view, "(?![a-z\\d])");
  return found.cells.size ? found : selectBy(view, "");
}

function selectBy(view, wordEnd) {
  const { text, whole, isWithin } = parse(view.search);
  const [narrowed, plain] = [matcherFor(text, wordEnd), whole && matcherFor(whole, wordEnd)];
  const chosenKinds = view.kinds.split(",").filter(Boolean);
  const isChosen = (kind) => !chosenKinds.length || chosenKinds.includes(kind.name);
  const found = { cells: new Set(), shares: new Set(), named: [] };
  for (const cell of cells) {
    if ((view.backend && cell.run.label !== view.backend) || (view.dtype && cell.dtype !== view.dtype)) continue;
    const matchers = [isWithin(cell) && narrowed, plain].filter(Boolean);
    const isWhole = matchers.some((matcher) => matcher.cell(cell));
    const shares = cell.shares.filter((share) => isChosen(share.cause.kind) && (!view.unexpected || share.unexpected) &&
      (isWhole || matchers.some((matcher) => matcher.share?.(share))));
    for (const share of shares) found.shares.add(share);
    if (shares.length || (isWhole && isChosen(cell.kind) && (!view.unexpected || isRed(cell)))) {
      found.cells.add(cell);
      if (isWhole && (narrowed.isNamed?.(cell) ?? true)) found.named.push(cell);
    }
  }
  return found;
}
