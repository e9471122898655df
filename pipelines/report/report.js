"use strict";
const explorer = document.getElementById("explorer");

for (const row of document.querySelectorAll("[data-triple]")) {
  const href = `${explorer.getAttribute("href")}#claim=${encodeURIComponent(row.dataset.triple)}`;
  row.cells[0].append(" ", Object.assign(document.createElement("a"), { href, textContent: "posts" }));
}

function enliven(listing) {
  const body = listing.querySelector("tbody"), headings = [...listing.querySelectorAll("th")];
  const search = listing.querySelector("input"), more = listing.querySelector(".more");
  let shown = Number(listing.dataset.first);

  function refresh() {
    const words = search.value.toLowerCase().split(/\s+/);
    let found = 0;
    for (const row of body.rows) {
      const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word)) || ++found > shown;
    }
    listing.querySelector("output").value = `${Math.min(shown, found)} of ${found.toLocaleString("en")} rows`;
    more.hidden = found <= shown;
  }

  // Numbers start from the highest and texts from A. An empty cell among numbers goes last.
  function sortBy(heading, column) {
    const numeric = heading.matches(".number");
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    headings.forEach((each) => (each.ariaSort = null));
    heading.ariaSort = descending ? "descending" : "ascending";
    const sign = descending ? -1 : 1, value = (cell) => Number(cell.dataset.value ?? sign * Infinity);
    const order = (a, b) => (numeric ? value(a) - value(b) || 0 : a.textContent.localeCompare(b.textContent));
    const rows = [...body.rows].sort((a, b) => sign * order(a.cells[column], b.cells[column]));
    body.replaceChildren(...rows);
    if (search) refresh();
  }

  headings.forEach((heading, column) => (heading.firstChild.onclick = () => sortBy(heading, column)));
  const fit = () => listing.classList.toggle("stacked", Math.min(innerWidth, 1150) < 135 * headings.length);
  addEventListener("resize", fit);
  fit();
  if (!search) return;
  search.oninput = refresh;
  more.onclick = () => { shown += 50; refresh(); };
}
document.querySelectorAll(".listing").forEach(enliven);

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach((each) => (each.open = true));
});
addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)));
