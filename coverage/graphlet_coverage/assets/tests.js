// Sets of tests, from data.js, and the box that chooses some.
"use strict";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const decodedSets = [];

/** A function that says whether the test with an index is in a set. */
function testSet(set) {
  const bytes = (decodedSets[set] ??= atob(DATA.sets[set]));
  return (test) => (bytes.charCodeAt(test >> 3) >> (test & 7)) & 1;
}

function testsMatching(glob) {
  const literal = glob.replace(/[^\w*]/g, "\\$&");
  const pattern = new RegExp(`^${literal.replace(/\*+/g, ".*")}$`);
  return [...DATA.tests.keys()].filter((test) => pattern.test(DATA.tests[test]));
}

/** The numbers of the lines of a file that any of the tests ran. */
function linesOf(path, tests) {
  const reached = [];
  const lines = Object.entries(DATA.files[path]);
  return lines.filter(([, set]) => (reached[set] ??= tests.some(testSet(set)))).map(([n]) => n);
}

function queryFor(test) {
  return test ? `?${new URLSearchParams({ test })}` : "";
}

/** Calls `show` with the chosen tests, or with none, now and on each change. */
function onChoice(show) {
  const form = document.getElementById("choose");
  const input = form.elements.test;

  function choose() {
    const glob = input.value.trim();
    const tests = glob ? testsMatching(glob) : [];
    const near = glob && !tests.length ? testsMatching(`*${glob}*`) : [];
    const options = near.slice(0, 50).map((test) => element("option", { value: DATA.tests[test] }));
    form.querySelector("datalist").replaceChildren(...options);

    const query = queryFor(tests.length ? glob : "");
    history.replaceState(null, "", location.pathname + query + location.hash);
    for (const link of document.querySelectorAll("h1 a, #files a")) link.search = query;
    const lines = show(tests);
    form.querySelector("output").value = tests.length
      ? `tests: ${tests.length.toLocaleString("en")}, lines: ${lines}`
      : glob && `names that hold this: ${near.length.toLocaleString("en")}`;
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  input.addEventListener("input", choose);
  input.value = new URLSearchParams(location.search).get("test") ?? "";
  choose();
}
