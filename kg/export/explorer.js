"use strict";
const PAGE = 50, EDGES = 40, ROW = 22;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const groups = new Map(Object.entries(data.groups));
const triples = data.triples.map(([id, group, attribute, support, harm, examples]) => ({
  id, group, attribute, support, harm, examples,
  sentence: `${group[0].toUpperCase()}${group.slice(1)} ${attribute}.`,
  words: [id, group, attribute, ...examples].join(" ").toLowerCase(),
}));
const number = (value) => value.toLocaleString("en");
const tone = (triple) => (triple.harm >= 0.5 ? "harmful" : "harmless");
let listed = PAGE;

// Strings become text nodes, so nothing from a post is ever read as markup.
function make(tag, attributes, ...children) {
  const space = ["path", "text", "title"].includes(tag) ? byId("graph") : document.body;
  const element = document.createElementNS(space.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function matching() {
  const terms = byId("search").value.toLowerCase().split(/\s+/), group = byId("group").value;
  const [low, high] = byId("harm").value.split(" ").map(Number), order = byId("order").value;
  const support = Number(byId("support").value);
  return triples
    .filter((t) => !group || t.group === group || groups.get(t.group).parents.includes(group))
    .filter((t) => t.harm >= low && t.harm <= high && t.support >= support)
    .filter((t) => terms.every((term) => t.words.includes(term)))
    .sort((a, b) => b[order] - a[order]);
}

function row(triple) {
  return make("details", {},
    make("summary", {},
      make("span", {}, triple.sentence),
      make("span", {}, number(triple.support)),
      make("span", { class: tone(triple) }, triple.harm.toFixed(2))),
    ...triple.examples.map((text) => make("blockquote", {}, text)),
    make("p", { class: "note" }, `Id in review.tsv: ${triple.id}`));
}

// Two columns. Attributes sit beside the groups they are said of, which keeps the links short.
function draw(edges) {
  const svg = byId("graph"), left = [...new Set(edges.map((t) => t.group))];
  const centre = (attribute) => {
    const places = edges.filter((t) => t.attribute === attribute).map((t) => left.indexOf(t.group));
    return places.reduce((a, b) => a + b) / places.length;
  };
  const right = [...new Set(edges.map((t) => t.attribute))].sort((a, b) => centre(a) - centre(b));
  const height = Math.max(left.length, right.length, 1) * ROW, most = Math.max(...edges.map((t) => t.support));
  const y = (column, name) => ((column.indexOf(name) + 0.5) * height) / column.length;
  const links = edges.map((t) => {
    const from = y(left, t.group), to = y(right, t.attribute);
    const width = 1 + 6 * Math.sqrt((t.support - 1) / most);
    return make("path", { class: tone(t), d: `M150 ${from}C250 ${from} 250 ${to} 350 ${to}`, "stroke-width": width });
  });
  const label = (kind, column, x, room, control) => (name) => {
    const short = name.length > room ? `${name.slice(0, room - 1)}…` : name;
    const text = make("text", { class: kind, x, y: y(column, name), tabindex: 0 }, short, make("title", {}, name));
    text.onclick = () => { byId(control).value = name; refresh(); };
    text.onkeydown = (event) => { if (event.key === "Enter") text.onclick(); };
    text.onmouseenter = () => {
      svg.classList.add("focused");
      links.forEach((link, index) => link.classList.toggle("lit", edges[index][kind] === name));
    };
    text.onmouseleave = () => svg.classList.remove("focused");
    return text;
  };
  svg.classList.remove("focused");
  svg.setAttribute("viewBox", `0 0 600 ${height}`);
  svg.replaceChildren(...links, ...left.map(label("group", left, 144, 18, "group")),
    ...right.map(label("attribute", right, 356, 35, "search")));
}

function refresh(rows = PAGE) {
  const found = matching();
  listed = rows;
  const rest = data.total > triples.length ? ` (the best supported of ${number(data.total)} in triples.jsonl)` : "";
  byId("count").textContent = `${number(found.length)} of ${number(triples.length)} triples${rest}`;
  byId("triples").replaceChildren(...found.slice(0, listed).map(row));
  byId("more").hidden = found.length <= listed;
  draw(found.slice(0, EDGES));
}

const widest = Math.max(...data.funnel.map(([, count]) => count));
byId("funnel").append(...data.funnel.map(([label, count]) =>
  make("li", {}, make("b", {}, number(count)), label, make("i", { style: `width:${(100 * count) / widest}%` }))));
byId("stances").textContent = `Claims: ${data.stances.map(([name, count]) => `${number(count)} ${name}`).join(", ")}. `
  + "Asserted and questioned claims are support; reported and rejected ones are not.";

const axes = new Map();
for (const [name, { axis, parents }] of groups) {
  const heading = parents.length ? "intersections" : axis;
  if (!axes.has(heading)) axes.set(heading, make("optgroup", { label: heading }));
  axes.get(heading).append(make("option", { value: name }, name));
}
byId("group").append(...[...axes.keys()].sort().map((heading) => axes.get(heading)));

document.querySelector("form").oninput = () => refresh();
document.querySelector("form").onsubmit = (event) => event.preventDefault();
byId("more").onclick = () => refresh(listed + 4 * PAGE);
refresh();
