// Sums up a set of tests by axis, to show which kinds of test are absent.
"use strict";

/** "a.b/x=1" gives [["area", "a"], ["test", "a.b"], ["x", "1"]]. */
function axesOf(name) {
  if (name.includes(" ")) return [["area", "unit"]];
  const [test, ...values] = name.split("/");
  const area = test.split(".")[0];
  const axis = area === "regression" ? ["regression", test.slice(area.length + 1)] : ["test", test];
  return [["area", area], axis, ...values.map((value) => value.split("="))];
}

let allAxes;

/**
 * For each axis of the tests that `has` accepts: its values among them, and its other values.
 * Within an absent area or test, every value is absent too, and is not listed again.
 */
function summarise(has) {
  allAxes ??= DATA.tests.map(axesOf);
  const reached = new Set();
  allAxes.forEach(([area, test], index) => {
    if (has(index)) reached.add(area[1]).add(test?.[1]);
  });
  const seen = new Map();
  allAxes.forEach((axes, test) => {
    for (const [depth, [axis, value]] of axes.entries()) {
      if (!seen.has(axis)) seen.set(axis, new Map());
      const values = seen.get(axis);
      values.set(value, values.get(value) || has(test));
      if (depth < 2 && !reached.has(value)) break;
    }
  });
  const keys = (values, wanted) => [...values.keys()].filter((key) => values.get(key) === wanted);
  const isLong = ({ axis }) => axis === "test" || axis === "regression";
  return [...seen]
    .map(([axis, values]) => ({ axis, present: keys(values, 1), absent: keys(values, 0) }))
    .filter(({ present }) => present.length)
    .sort((first, second) => isLong(first) - isLong(second));
}
