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
const SIGNS = { red: "✕", lacks: "◇", known: "!", skip: "–", pass: "✓" };
const PAGE_SIZE = 100;
const MOST_ROWS = 45;
const MOST_CAUSES = 8;

const causeKey = (cause, defect) => `${cause}\n${defect ?? ""}`;
const causes = new Map((results.causes ?? []).map((each) => [causeKey(each.cause, each.defect), each]));

/** A name's axes, with those that it implies: a plain copy is a node, and each cell has a subject. */
function axesOf(name) {
  const [test, ...parts] = name.split(/[/=]/);
  const axes = new Map([["test", test]]);
  for (let i = 0; i < parts.length; i += 2) axes.set(parts[i], parts[i + 1]);
  if (axes.has("src") && !axes.has("node")) axes.set("node", "copy");
  if (!axes.has("via")) axes.set("via", test.startsWith("driver.") ? "driver" : "library");
  return axes;
}

const cells = results.cells.map(([name, kind]) => {
  const cell = { name, axes: axesOf(name), ...results.kinds[kind] };
  cell.test = cell.axes.get("test");
  cell.style = STYLES.get(cell.outcome);
  const cause = causes.get(causeKey(cell.cause ?? cell.outcome, cell.defect));
  if (cell.style === "red" || cause?.kind === "to-do") cell.group = cause;
  if (cause?.kind === "to-do") cell.style = "lacks"; // Or these would bury the bugs in every map.
  return cell;
});
const axisUses = new Map();
for (const cell of cells) {
  for (const axis of cell.axes.keys()) axisUses.set(axis, (axisUses.get(axis) ?? 0) + 1);
}
const axisNames = [...axisUses.keys()].sort();

/** The two axes whose squares best part the red cells from the passes. Null if no cell is red. */
function mostConcentrated() {
  // Cells that never ran, or that show a known defect, would blur the place of the bugs.
  const red = ["bug", "inherited", "to-do"]
    .map((kind) => cells.filter((cell) => cell.group?.kind === kind && cell.outcome !== "missing"))
    .find((some) => some.length) ?? [];
  const uses = groupBy(red, (cell) => [...cell.axes.keys()]);
  const axes = [...uses.keys()].sort((a, b) => uses.get(b).length - uses.get(a).length).slice(0, 8);
  const passes = cells.filter((cell) => cell.style === "pass");
  let best = { score: 0, crossing: null };
  for (const crossing of axes.flatMap((a, i) => axes.slice(i + 1).map((b) => [a, b]))) {
    const squares = new Map(); // By row, then by column.
    for (const cell of red) {
      const [row, column] = crossing.map((axis) => cell.axes.get(axis));
      if (!row || !column) continue;
      const line = squares.get(row) ?? squares.set(row, new Map()).get(row);
      (line.get(column) ?? line.set(column, { red: 0, passes: 0 }).get(column)).red++;
    }
    for (const { axes: its } of passes) {
      const counts = squares.get(its.get(crossing[0]))?.get(its.get(crossing[1]));
      if (counts) counts.passes++;
    }
    // Each red cell scores the share of its square that is red. The 1 favours large squares.
    const score = [...squares.values()].flatMap((line) => [...line.values()])
      .reduce((sum, each) => sum + each.red ** 2 / (each.red + each.passes + 1), 0);
    if (score > best.score) best = { score, crossing };
  }
  const breadth = (axis) => new Set(cells.map((cell) => cell.axes.get(axis))).size;
  return best.crossing?.sort((a, b) => breadth(b) - breadth(a));
}

const state = { shown: cells, outcome: null, picked: null, crossing: null, allCauses: false };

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

/** The worst style among some cells, and their counts in words. */
function tally(group) {
  const counts = { red: 0, lacks: 0, known: 0, pass: 0, skip: 0 };
  for (const cell of group) counts[cell.style]++;
  const present = Object.keys(counts).filter((style) => counts[style]);
  const worst = present[0];
  return {
    style: worst === "red" && counts.pass ? "some-red" : worst,
    sign: SIGNS[worst] + (["red", "lacks"].includes(worst) ? number(counts[worst]) : ""),
    words: present.map((each) => `${number(counts[each])} ${each === "lacks" ? "to do" : each}`).join(", "),
  };
}

/** A button that shows the worst of some cells, and lists them when clicked. */
function square(title, group, label = "") {
  const { style, sign, words } = tally(group);
  const summary = `${title}: ${words}`;
  const button = el("button", { className: `mark ${style}`, title: summary, ariaLabel: summary },
    `${sign} ${label}`.trim());
  button.onclick = () => pick({ title, group, button });
  return button;
}

/** A button with a stripe for each path. The pointer picks one stripe, and the keyboard all. */
function bar(title, group, paths) {
  const byPath = groupBy(group, (cell) => cell.axes.get("path"));
  const styles = paths.map((path) => (byPath.has(path) ? tally(byPath.get(path)).style : "page"));
  const red = paths.filter((path, i) => styles[i].endsWith("red"));
  const summary = `${title}: ${tally(group).words}${red.length ? `; red in ${red.join(", ")}` : ""}`;
  const button = el("button", { className: "bar", title: summary, ariaLabel: summary });
  const stops = styles.map((style, i) =>
    `var(--${style}) ${100 * i / paths.length}% ${100 * (i + 1) / paths.length}%`);
  button.style.background = `linear-gradient(to right, ${stops.join(", ")})`;
  button.style.width = `${4 * paths.length}px`;
  const stripe = (event) => {
    const path = paths[Math.floor(paths.length * event.offsetX / button.offsetWidth)];
    return byPath.has(path) ? { title: `${title} path=${path}`, group: byPath.get(path) } : { title, group };
  };
  button.onmousemove = (event) => {
    button.title = `${stripe(event).title}: ${tally(stripe(event).group).words}`;
  };
  button.onclick = (event) => pick({ ...(event.detail ? stripe(event) : { title, group }), button });
  return button;
}

// The causes

function causeRow(cause, group) {
  const whole = group.length === cause.cells; // The axes were found for all of its cells.
  return [square(cause.cause, group), [
    el("b", { className: "cause" }, cause.cause),
    cause.in_part && el("span", { className: "faint" }, " It works in other cells."),
    cause.defect && el("div", {}, "Described in ", link(cause.defect)),
    cause.suspects && el("div", { className: "suspects" }, "Suspected calls: ",
      el("code", {}, cause.suspects.join(", "))),
    ...(whole ? cause.where ?? [] : []).map((line) => el("div", { className: "name faint" }, line)),
  ]];
}

function drawCauses() {
  const groups = new Map([...causes.values()].map((cause) => [cause, []]));
  for (const cell of state.shown) groups.get(cell.group)?.push(cell);
  const rows = (kind) => [...groups].filter(([cause, group]) => cause.kind === kind && group.length)
    .map(([cause, group]) => causeRow(cause, group));
  const bugs = rows("bug");
  const shown = state.allCauses ? bugs : bugs.slice(0, MOST_CAUSES);
  drawTable("causes", `Red, by ${counted(bugs.length, "cause")}`, shown);
  if (shown.length < bugs.length) {
    const showAll = () => {
      state.allCauses = true;
      drawCauses();
    };
    document.getElementById("causes").append(
      el("button", { onclick: showAll }, `Show the other ${number(bugs.length - shown.length)}`));
  }
  drawTable("to-do", "To do: the calls that the driver lacks", rows("to-do"));
  drawTable("inherited", "Known defects of NVIDIA's driver, which a layer over it inherits",
    rows("inherited"));
}

// The maps

/** A table of `items` by two keys. draw(row, column, items) fills one place. */
function grid(items, rowOf, columnOf, draw) {
  if (!items.length) return null;
  const columns = [...groupBy(items, columnOf).keys()];
  const rows = [...groupBy(items, rowOf)].map(([row, group]) => {
    const places = groupBy(group, columnOf);
    return el("tr", {}, el("th", { scope: "row" }, row), columns.map((column) =>
      el("td", {}, places.has(column) ? draw(row, column, places.get(column)) : "·")));
  });
  const heads = columns.map((column) => el("th", { scope: "col" }, el("span", {}, column)));
  return el("table", { className: "map" },
    el("thead", {}, el("tr", {}, el("td"), heads)), el("tbody", {}, rows));
}

function heatMap(rowAxis, columnAxis, group = state.shown) {
  return grid(group.filter((cell) => cell.axes.has(rowAxis) && cell.axes.has(columnAxis)),
    (cell) => cell.axes.get(rowAxis), (cell) => cell.axes.get(columnAxis),
    (row, column, its) => square(`${rowAxis}=${row} ${columnAxis}=${column}`, its));
}

/** Node by memory, with the paths inside each place. A copy has a row for each of its two ends. */
function threeWayMap() {
  const ends = state.shown.filter((cell) => cell.axes.has("node") && cell.axes.has("path"))
    .flatMap((cell) => ["mem", "src", "dst"].filter((axis) => cell.axes.has(axis))
      .map((axis) => ({ cell, axis })));
  const paths = [...groupBy(ends, ({ cell }) => cell.axes.get("path")).keys()];
  const map = grid(ends,
    ({ cell, axis }) => cell.axes.get("node") + (axis === "mem" ? "" : `, by ${axis}`),
    ({ cell, axis }) => cell.axes.get(axis),
    (row, memory, its) => bar(`node=${its[0].cell.axes.get("node")} ${its[0].axis}=${memory}`,
      its.map(({ cell }) => cell), paths));
  return map && el("section", { id: "three-way" }, el("h2", {}, "node × memory × path"),
    el("p", { className: "faint" }, "A bar has a stripe for each path. From the left: ", paths.join(", "), "."),
    map);
}

function axisChooser(index) {
  const chosen = state.crossing[index];
  const select = el("select", { ariaLabel: index ? "Columns" : "Rows" },
    axisNames.map((axis) => el("option", { selected: axis === chosen }, axis)));
  select.onchange = () => {
    state.crossing[index] = select.value;
    drawMaps();
  };
  return select;
}

function drawChosenMap() {
  const rows = [...groupBy(state.shown, (cell) => cell.axes.get(state.crossing[0])).values()];
  const red = rows.filter((row) => row.some((cell) => cell.style === "red"));
  const kept = red.length && rows.length > MOST_ROWS ? red : rows;
  fill("chosen", el("h2", {}, axisChooser(0), " × ", axisChooser(1)),
    heatMap(...state.crossing, kept.flat()) ?? el("p", { className: "faint" }, "No cell has both axes."),
    kept !== rows && el("p", { className: "faint" },
      `Not shown: ${counted(rows.length - kept.length, "row")} with no red cell.`));
}

function drawMaps() {
  drawChosenMap();
  const fixed = [["node", "path"], ["src", "dst"]]
    .filter((pair) => !pair.every((axis) => state.crossing.includes(axis)));
  fill("maps", threeWayMap(), fixed.map(([rows, columns]) => {
    const map = heatMap(rows, columns);
    return map && el("section", {}, el("h2", {}, `${rows} × ${columns}`), map);
  }));
  const subjects = grid(state.shown, (cell) => cell.test.split(".")[0], (cell) => cell.axes.get("via"),
    (area, via, its) => square(`${area}.* via=${via}`, its, `(${number(its.length)})`));
  fill("subjects", subjects && [el("h2", {}, "area × subject"), subjects]);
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
  drawTable("untested", "Calls of the toolkit that have no cell",
    Object.entries(results.untested_calls ?? {}).map(([call, why]) => [el("code", {}, call), why]));
}

// The list of cells

const shellQuoted = (word) =>
  /^[\w=./]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function cellDetails(cell, open) {
  const notes = Object.entries(cell.notes ?? {}).map((note) => note.join(": ")).join(", ");
  const again = cell.alone ? `Run again alone: ${cell.alone}.` : "Not run again alone.";
  const failed = Boolean(cell.cause) && !["missing", "unexpected-pass"].includes(cell.outcome);
  const cited = cell.cause ? [cell.broken_rule].filter(Boolean) : cell.rules ?? [];
  const command = (before, after = "") =>
    el("pre", { className: "command" }, `${before} ${shellQuoted(cell.name)} ${after}`.trim());
  return el("details", { open },
    el("summary", {}, badge(cell),
      el("span", { className: "name" }, cell.name.split(/(?=\/)/).flatMap((part) => [part, el("wbr")])),
      notes && el("span", { className: "faint" }, ` ${notes}`)),
    cell.message && el("pre", { className: "message" }, cell.message),
    cell.cause && el("p", {}, "Cause: ", el("b", {}, cell.cause)),
    cited.map((rule) => el("p", {}, "Rule ", el("code", {}, rule), ": ", rules.get(rule)?.sentence)),
    cell.link && el("p", {}, link(cell.link)),
    cell.style === "red" && el("p", {}, again),
    results.command && command(results.command),
    failed && results.reproduce && command(...results.reproduce));
}

function drawList(limit = PAGE_SIZE) {
  const { title, group } = state.picked ?? { group: state.shown };
  const byOutcome = groupBy(group, (cell) => cell.outcome);
  const byStyle = groupBy(OUTCOMES.flatMap((outcome) => byOutcome.get(outcome) ?? []), (cell) => cell.style);
  const sorted = Object.keys(SIGNS).flatMap((style) => byStyle.get(style) ?? []);
  const isOpen = (cell, i) => sorted.length === 1 || (!["skip", "pass"].includes(cell.style) && i < 10);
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
    cell.text ??= [cell.name, cell.message, cell.cause, ...(cell.rules ?? []),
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
  drawCauses();
  drawMaps();
  drawTables();
  pick(null);
}

// Start

const { driver, shard, suite } = results;
fill("facts", [
  results.subject && `through ${results.subject.name} ${results.subject.version}`,
  driver.kind !== "reference" && driver.compute_capability &&
    `compute capability ${driver.compute_capability}`,
  counted(cells.length, "cell") + (results.filtered ? ", filtered" : ""),
  shard && `shard ${shard.index}/${shard.count}`,
  results.seconds && `${results.seconds.toFixed(1)} s`,
  results.started?.replace("T", " ").replace("Z", " UTC"),
  `suite ${suite.version}`,
].filter(Boolean).join(" · "));
fill("problems", (results.problems ?? []).map((problem) => el("pre", {}, problem)));

// With no red to lead to, the map of one's own choice comes last.
state.crossing = mostConcentrated();
if (!state.crossing) document.getElementById("maps").after(document.getElementById("chosen"));
state.crossing ??= axisUses.has("mem") ? ["node", "mem"] : ["test", "via"];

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
