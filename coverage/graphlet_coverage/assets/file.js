// The page of one source file.
"use strict";

const source = document.getElementById("source");
const path = source.dataset.path;
const lines = [...source.children];

function listOf(values) {
  const most = 16;
  if (values.length <= most) return values.join(", ");
  const more = element("a", { href: "#", textContent: `${values.length - most} more` });
  const list = element("span", {}, `${values.slice(0, most).join(", ")} and `, more);
  more.addEventListener("click", (event) => {
    event.preventDefault();
    list.replaceChildren(values.join(", "));
  });
  return list;
}

function axisRow({ axis, present, absent }) {
  const row = element("p", {}, element("b", {}, `${axis}: `));
  if (absent.length) {
    row.append(listOf(present), "; ", element("mark", {}, "never ", listOf(absent)));
  } else {
    row.append(present.length > 1 ? `all ${present.length}` : present[0]);
  }
  return row;
}

/** The names, a screenful at a time. Each is a link to that test's lines. */
function nameList(names, line) {
  const step = 200;
  const list = element("ul");
  const more = element("button", { textContent: "more" });
  function extend() {
    for (const name of names.slice(list.children.length, list.children.length + step)) {
      list.append(element("li", {}, element("a", { href: `${queryFor(name)}#${line.id}` }, name)));
    }
    more.hidden = list.children.length === names.length;
  }
  more.addEventListener("click", extend);
  extend();
  const summary = element("summary", {}, "names");
  return element("details", { open: names.length <= 12 }, summary, list, more);
}

function togglePanel(button) {
  const line = button.parentElement;
  const open = button.getAttribute("aria-expanded") === "true";
  button.setAttribute("aria-expanded", !open);
  if (open) return line.nextElementSibling.remove();

  const has = testSet(DATA.files[path][line.id.slice(1)]);
  const names = DATA.tests.filter((_, test) => has(test));
  const rows = summarise(has).map(axisRow);
  line.after(element("div", { className: "panel" }, ...rows, nameList(names, line)));
}

function toggleState(state) {
  const hidden = source.classList.toggle(`hide-${state}`);
  document.querySelector(`[data-state=${state}]`).setAttribute("aria-pressed", !hidden);
}

/** Goes to the start of the next stretch of gaps or, while a test is chosen, of its lines. */
function jump(forwards) {
  const shown = ["missing", "partial"].filter((gap) => !source.classList.contains(`hide-${gap}`));
  const kinds = source.querySelector(".chosen") ? ["chosen"] : shown;
  const wanted = (line) => kinds.some((kind) => line?.classList.contains(kind));
  const starts = [...lines.keys()].filter((i) => wanted(lines[i]) && !wanted(lines[i - 1]));
  const here = lines.findIndex((line) => `#${line.id}` === location.hash);
  const next = forwards ? starts.find((i) => i > here) : starts.findLast((i) => i < here);
  if (next !== undefined) location.replace(`#${lines[next].id}`);
}

const keys = {
  j: () => jump(true),
  k: () => jump(false),
  r: () => toggleState("run"),
  m: () => toggleState("missing"),
  p: () => toggleState("partial"),
  x: () => toggleState("excluded"),
  u: () => document.querySelector("h1 a").click(),
};

document.addEventListener("keydown", (event) => {
  const plain = !event.ctrlKey && !event.metaKey && !event.altKey;
  if (plain && !event.target.matches("input")) keys[event.key]?.();
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.state) toggleState(target.dataset.state);
  if (target.matches(".line > button")) togglePanel(target);
});

onChoice((tests) => {
  const chosen = new Set(linesOf(path, tests));
  for (const line of lines) line.classList.toggle("chosen", chosen.has(line.id.slice(1)));
  return chosen.size;
});
