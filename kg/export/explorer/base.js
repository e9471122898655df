// The data, and what every view builds with.
const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const groups = data.groups.map(([name, wholes]) => ({ name, wholes, subject: name[0].toUpperCase() + name.slice(1) }));
const themes = data.themes.map(([id, name, kind, support, size, inferred]) => ({ id, name, kind, support, size, inferred }));
const triples = data.triples.map(([id, group, attribute, support, harm, kind, theme]) => {
  const sentence = `${groups[group].subject} ${attribute}${attribute.endsWith(".") ? "" : "."}`;
  return { id, group: groups[group], attribute, support, harm, kind, theme: themes[theme], sentence, text: sentence.toLowerCase() };
});

// Posts are the bulk of the page, so they are read when first needed.
let allPosts;
const postsOf = (triple) => (allPosts ??= JSON.parse(find("#posts").textContent))[triple.id] ?? [];

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const firstOf = (names, most) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

// Strings become text nodes, so nothing from a post is ever read as markup.
function make(tag, attributes, ...children) {
  const element = tag === "path" ? document.createElementNS(find("svg").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const meter = (share) => make("span", { class: "meter", style: `width:${100 * share}%` });

// Triples by some key, with their posts added up, best supported first.
function tallied(found, keyOf) {
  const tally = new Map();
  for (const triple of found) {
    const key = keyOf(triple), entry = tally.get(key);
    if (!entry) tally.set(key, { key, posts: triple.support, members: [triple] });
    else {
      entry.posts += triple.support;
      entry.members.push(triple);
    }
  }
  return [...tally.values()].sort((a, b) => b.posts - a.posts);
}

// Adds rows a page at a time, leaving those above as they are.
function paged(section, items, row, size) {
  const rows = section.querySelector(".rows"), more = section.querySelector(".more");
  rows.replaceChildren();
  more.onclick = () => {
    const start = rows.children.length;
    rows.append(...items.slice(start, start + size).map(row));
    more.textContent = `Show more (${number(rows.children.length)} of ${number(items.length)} shown)`;
    more.hidden = rows.children.length === items.length;
    if (start) rows.children[start].querySelector("summary, a")?.focus({ preventScroll: true });
  };
  more.onclick();
}

// A cell that a spreadsheet would run as a formula gets an apostrophe in front.
function download(name, rows, delimiter) {
  const cell = (value) => `"${String(value).replace(/\p{Cc}/gu, " ").replace(/^(?=['\s]*[=+@-])/, "'").replaceAll('"', '""')}"`;
  const lines = rows.map((row) => `${row.map(cell).join(delimiter)}\n`);
  make("a", { download: name, href: URL.createObjectURL(new Blob(["\ufeff", lines.join("")])) }).click();
}
