// The table of files.
"use strict";

const table = document.getElementById("files");
const rows = [...table.tBodies[0].rows];

function sortBy(heading) {
  const ascending = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  // The rows start in the order of their names.
  const value = (row) => row.cells[heading.cellIndex].dataset.value ?? rows.indexOf(row);
  const sorted = [...rows].sort((a, b) => (value(a) - value(b)) * (ascending ? 1 : -1));
  table.tBodies[0].append(...sorted);
}

for (const heading of table.tHead.rows[0].cells) {
  heading.addEventListener("click", () => sortBy(heading));
}

onChoice((tests) => {
  let total = 0;
  for (const row of rows) {
    const cell = row.querySelector(".chosen-count");
    const count = linesOf(row.dataset.path, tests).length;
    cell.textContent = cell.dataset.value = count;
    total += count;
  }
  table.tFoot.querySelector(".chosen-count").textContent = total;
  for (const cell of table.querySelectorAll(".chosen-count")) cell.hidden = !tests.length;
  return total;
});
