// The data, and what every view builds with.
const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const groups = data.groups.map(([name, wholes]) => ({ name, wholes, subject: name[0].toUpperCase() + name.slice(1) }));
const themes = data.themes.map(([id, name, kind, size, inferred]) => ({ id, name, kind, size, inferred }));
const triples = data.triples.map(([id, group, attribute, support, harm, kind, theme, ...shared]) => {
  const sentence = `${groups[group].subject} ${attribute}${attribute.endsWith(".") ? "" : "."}`;
  return { id, group: groups[group], attribute, support, harm, kind, theme: themes[theme], shared, sentence, text: sentence.toLowerCase() };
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

// Triples by some key, best supported first. A post that makes several of them counts once.
function tallied(found, keyOf) {
  const tally = new Map();
  for (const triple of found) {
    const key = keyOf(triple);
    let entry = tally.get(key);
    if (!entry) tally.set(key, (entry = { key, posts: 0, members: [], seen: null }));
    entry.members.push(triple);
    entry.posts += triple.support;
    for (const post of triple.shared) {
      if ((entry.seen ??= new Set()).has(post)) entry.posts--;
      entry.seen.add(post);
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
