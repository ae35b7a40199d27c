"use strict";
// Draws the page from the embedded results.json. Text from the results only ever becomes text nodes.

const results = JSON.parse(document.getElementById("results").textContent);
const rules = new Map(Object.entries(results.rules ?? {}));

// Worst first. Each style has a sign of its own, so that the page reads without colour.
const STYLES = new Map([
  ["crash", "red"], ["timeout", "red"], ["fail", "red"], ["unexpected-pass", "red"],
  ["missing", "red"], ["known-failure", "known"], ["skip", "skip"], ["pass", "pass"],
]);
const OUTCOMES = [...STYLES.keys()];
const SIGNS = { red: "✕", known: "!", skip: "–", pass: "✓" };
const PAGE_SIZE = 100;

const { cells } = results;
const axisUses = new Map();
for (const cell of cells) {
  const parts = cell.name.split(/[/=]/);
  cell.test = parts[0];
  cell.style = STYLES.get(cell.outcome);
  cell.axes = new Map();
  for (let i = 1; i < parts.length; i += 2) {
    cell.axes.set(parts[i], parts[i + 1]);
    axisUses.set(parts[i], (axisUses.get(parts[i]) ?? 0) + 1);
  }
}
const axisNames = [...axisUses.keys()].sort();

// The free map starts with the commonest axis that is short enough to be its columns.
const breadth = (axis) => new Set(cells.map((cell) => cell.axes.get(axis))).size;
const firstColumns = [...axisNames].sort((a, b) => axisUses.get(b) - axisUses.get(a))
  .find((axis) => breadth(axis) <= 30) ?? axisNames[0];

const state = { shown: cells, outcome: null, picked: null, crossing: ["test", firstColumns] };

// Building blocks

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function fill(id, ...children) {
  document.getElementById(id).replaceChildren(...children.flat().filter(Boolean));
}

const number = new Intl.NumberFormat("en").format;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** The items under each of their keys, sorted by key. */
function groupBy(items, keysOf) {
  const groups = new Map();
  const add = (key, item) => groups.get(key)?.push(item) ?? groups.set(key, [item]);
  for (const item of items) {
    const keys = keysOf(item);
    if (typeof keys === "string") add(keys, item);
    else keys?.forEach((key) => add(key, item));
  }
  return new Map([...groups].sort(([a], [b]) => naturalOrder(a, b)));
}

function badge(cell) {
  return el("span", { className: `mark ${cell.style}` }, `${SIGNS[cell.style]} ${cell.outcome}`);
}

function link(url) {
  return /^https?:\/\//.test(url) ? el("a", { href: url, rel: "noreferrer" }, url) : url;
}

/** A button that shows the worst of some cells, and lists them when clicked. */
function square(title, group, label = "") {
  const counts = { red: 0, known: 0, pass: 0, skip: 0 };
  for (const cell of group) counts[cell.style]++;
  const present = Object.keys(counts).filter((style) => counts[style]);
  const worst = present[0];
  const style = worst === "red" && counts.pass ? "some-red" : worst;
  const sign = SIGNS[worst] + (worst === "red" ? counts.red : "");
  const summary = `${title}: ${present.map((each) => `${number(counts[each])} ${each}`).join(", ")}`;
  const button = el("button", { className: `mark ${style}`, title: summary, ariaLabel: summary },
    `${sign} ${label}`.trim());
  button.onclick = () => pick({ title, group, button });
  return button;
}

// The overview

const valueOf = (cell, axis) => (axis === "test" ? cell.test : cell.axes.get(axis));

function heatMap(rowAxis, columnAxis) {
  const crossed = state.shown.filter((cell) => valueOf(cell, rowAxis) && valueOf(cell, columnAxis));
  if (!crossed.length) return null;
  const byColumn = (group) => groupBy(group, (cell) => valueOf(cell, columnAxis));
  const columns = [...byColumn(crossed).keys()];
  const rows = [...groupBy(crossed, (cell) => valueOf(cell, rowAxis))].map(([row, group]) => {
    const squares = byColumn(group);
    return el("tr", {}, el("th", { scope: "row" }, row), columns.map((column) => el("td", {},
      squares.has(column)
        ? square(`${rowAxis}=${row} ${columnAxis}=${column}`, squares.get(column))
        : "·")));
  });
  const heads = columns.map((column) => el("th", { scope: "col" }, el("span", {}, column)));
  return el("table", { className: "map" },
    el("thead", {}, el("tr", {}, el("td"), heads)), el("tbody", {}, rows));
}

function axisChooser(index) {
  const chosen = state.crossing[index];
  const select = el("select", { ariaLabel: index ? "Columns" : "Rows" },
    ["test", ...axisNames].map((axis) => el("option", { selected: axis === chosen }, axis)));
  select.onchange = () => {
    state.crossing[index] = select.value;
    drawMaps();
  };
  return select;
}

function drawMaps() {
  const fixed = [["node", "mem"], ["node", "path"], ["src", "dst"]].map(([rows, columns]) => {
    const map = heatMap(rows, columns);
    return map && el("section", {}, el("h2", {}, `${rows} × ${columns}`), map);
  });
  fill("maps", fixed, axisNames.length && el("section", {},
    el("h2", {}, axisChooser(0), " × ", axisChooser(1)),
    heatMap(...state.crossing) ?? el("p", { className: "faint" }, "No cell has both axes.")));
}

function drawTable(id, heading, rows) {
  fill(id, rows.length ? [el("h2", {}, heading), el("table", { className: "rows" },
    rows.map((row) => el("tr", {}, row.map((content) => el("td", {}, content)))))] : []);
}

function drawTables() {
  const areas = groupBy(state.shown, (cell) => cell.test.split(".")[0]);
  const regressions = areas.get("regression") ?? [];
  areas.delete("regression");
  drawTable("tests", "Tests", [...areas].map(([area, group]) => [
    el("code", {}, area),
    el("div", { className: "chips" }, [...groupBy(group, (cell) => cell.test)].map(
      ([test, its]) => square(test, its, test.slice(area.length + 1)))),
  ]));
  drawTable("regressions", "Regressions", regressions.map((cell) => [
    square(cell.name, [cell], cell.outcome),
    el("code", {}, cell.name.slice("regression.".length)),
    link(cell.link ?? ""),
  ]));
  drawTable("rules", "Rules", [...groupBy(state.shown, (cell) => cell.rules)].map(
    ([rule, group]) => [
      square(`rule ${rule}`, group, `(${counted(group.length, "cell")})`),
      [el("code", {}, rule), el("br"), rules.get(rule)?.sentence, " ",
        el("code", { className: "faint" }, rules.get(rule)?.source)],
    ]));
}

// The list of cells

const shellQuoted = (word) =>
  /^[\w=./]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function cellDetails(cell, open) {
  const notes = Object.entries(cell.notes ?? {}).map((note) => note.join(": ")).join(", ");
  const again = cell.alone ? `Run again alone: ${cell.alone}.` : "Not run again alone.";
  return el("details", { open },
    el("summary", {}, badge(cell),
      el("span", { className: "name" }, cell.name.split(/(?=\/)/).flatMap((part) => [part, el("wbr")])),
      notes && el("span", { className: "faint" }, ` ${notes}`)),
    cell.message && el("pre", { className: "message" }, cell.message),
    (cell.rules ?? []).map((rule) => el("p", {}, "Rule ", el("code", {}, rule), ": ",
      rules.get(rule)?.sentence)),
    cell.link && el("p", {}, link(cell.link)),
    cell.style === "red" && el("p", {}, again),
    results.command &&
      el("pre", { className: "command" }, `${results.command} ${shellQuoted(cell.name)}`));
}

function drawList(limit = PAGE_SIZE) {
  const { title, group } = state.picked ?? { group: state.shown };
  const byOutcome = groupBy(group, (cell) => cell.outcome);
  const sorted = OUTCOMES.flatMap((outcome) => byOutcome.get(outcome) ?? []);
  const isOpen = (cell, i) => sorted.length === 1 || (["red", "known"].includes(cell.style) && i < 10);
  fill("list",
    el("h2", {}, title && el("button", { onclick: () => pick(null) }, "Show all"),
      counted(group.length, "cell") + (title ? `: ${title}` : "")),
    !title && group.length && el("p", { className: "faint" }, "Worst first. Click a square for its cells."),
    sorted.slice(0, limit).map((cell, i) => cellDetails(cell, isOpen(cell, i))),
    sorted.length > limit && el("button", { onclick: () => drawList(limit * 4) },
      `Show more of the other ${number(sorted.length - limit)}`));
}

function pick(picked) {
  state.picked?.button.removeAttribute("aria-pressed");
  picked?.button.setAttribute("aria-pressed", "true");
  state.picked = picked;
  drawList();
  const list = document.getElementById("list");
  list.scrollTop = 0;
  if (picked && getComputedStyle(list).position === "static") list.scrollIntoView();
}

// Filtering

/** A word is an outcome, an axis=value, or text with * wildcards. A leading - turns it around. */
function wordTest(word) {
  if (word.startsWith("-") && word.length > 1) {
    const test = wordTest(word.slice(1));
    return (cell) => !test(cell);
  }
  if (STYLES.has(word)) return (cell) => cell.outcome === word;
  const [axis, value] = word.split("=");
  const hasValue = (cell) => cell.axes.get(axis)?.toLowerCase() === value;
  if (value && cells.some(hasValue)) return hasValue;
  return (cell) => {
    cell.text ??= [cell.name, cell.message, ...(cell.rules ?? []),
      ...Object.entries(cell.notes ?? {}).map((note) => note.join("="))].join(" ").toLowerCase();
    let from = 0;
    return word.split("*").every((piece) => {
      const at = cell.text.indexOf(piece, from);
      from = at + piece.length;
      return at >= 0;
    });
  };
}

function drawOutcomes(matching) {
  const byOutcome = groupBy(matching, (cell) => cell.outcome);
  fill("outcomes", OUTCOMES.filter((each) => byOutcome.has(each) || each === state.outcome).map(
    (outcome) => {
      const style = STYLES.get(outcome);
      const button = el("button", { className: `mark ${style}` },
        `${SIGNS[style]} ${number(byOutcome.get(outcome)?.length ?? 0)} ${outcome}`);
      button.setAttribute("aria-pressed", outcome === state.outcome);
      button.onclick = () => {
        state.outcome = outcome === state.outcome ? null : outcome;
        draw();
      };
      return button;
    }));
}

const filterBox = document.getElementById("filter");

function draw() {
  const tests = filterBox.value.toLowerCase().split(/\s+/).filter(Boolean).map(wordTest);
  const matching = cells.filter((cell) => tests.every((test) => test(cell)));
  state.shown = matching.filter((cell) => !state.outcome || cell.outcome === state.outcome);
  drawOutcomes(matching);
  drawMaps();
  drawTables();
  pick(null);
}

// Start

const { driver, shard, suite } = results;
fill("facts", [
  driver.kind !== "reference" && driver.compute_capability &&
    `compute capability ${driver.compute_capability}`,
  counted(cells.length, "cell") + (results.filtered ? ", filtered" : ""),
  shard && `shard ${shard.index}/${shard.count}`,
  results.seconds && `${results.seconds.toFixed(1)} s`,
  results.started?.replace("T", " ").replace("Z", " UTC"),
  `suite ${suite.version}`,
].filter(Boolean).join(" · "));
fill("problems", (results.problems ?? []).map((problem) => el("pre", {}, problem)));

const theme = document.documentElement.classList;
theme.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.getElementById("theme").onclick = () => theme.toggle("dark");

// The filter lives in the address, so that a view can be sent to someone.
filterBox.value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
filterBox.oninput = draw;
filterBox.onchange = () => location.replace(`#${new URLSearchParams({ filter: filterBox.value })}`);
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === filterBox) return;
  event.preventDefault();
  filterBox.focus();
};
draw();
