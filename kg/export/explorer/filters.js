// The address holds the whole view, so reloading it, sending it and going back all show the same.
const state = () => new URLSearchParams(location.hash.slice(1));
const form = find("form");

function address(changes, now = state()) {
  for (const [name, value] of Object.entries({ claim: null, ...changes })) {
    now.delete(name);
    for (const each of [value].flat()) if (each) now.append(name, each);
  }
  return `#${now}`;
}

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+\*?/gu) ?? [];

function wordTest(word) {
  const stem = word.replace("*", ""), letter = "[\\p{L}\\p{M}\\p{N}]";
  const whole = new RegExp(`(?<!${letter})${stem}${stem === word ? `(?!${letter})` : ""}`, "u");
  return (text) => text.includes(stem) && whole.test(text);
}

const HARMS = {
  harmful: (harm) => harm >= data.harmful,
  gravest: (harm) => harm >= 0.9,
  low: (harm) => harm < data.harmful,
};

function matching(now) {
  const [query, kind, harm, theme, attribute, id] = ["q", "kind", "harm", "theme", "attribute", "claim"].map((name) => now.get(name));
  const names = now.getAll("group"), fewest = Number(now.get("posts")) || 0, tests = [];
  if (id) return triples.filter((t) => t.id === id);
  if (names.length) {
    const inside = (group) => !now.has("exact") && group.wholes.some((name) => names.includes(name));
    const chosen = new Set(groups.filter((group) => names.includes(group.name) || inside(group)));
    tests.push((t) => chosen.has(t.group));
  }
  if (kind) tests.push((t) => (kind === "stereotype" ? t.kind !== "fact" : t.kind === kind));
  if (Object.hasOwn(HARMS, harm)) tests.push((t) => HARMS[harm](t.harm));
  if (fewest) tests.push((t) => t.support >= fewest);
  if (theme) tests.push((t) => t.theme.id === theme);
  if (attribute) tests.push((t) => t.attribute === attribute);
  const typed = query?.trim().toLowerCase(), words = wordsOf(typed ?? "").map(wordTest), deep = now.has("deep");
  const says = (text) => (words.length ? words.every((test) => test(text)) : text.includes(typed));
  if (typed) tests.push((t) => says(t.text) || t.id === typed || (deep && postsOf(t).some(([text]) => says(text.toLowerCase()))));
  const found = triples.filter((t) => tests.every((test) => test(t)));
  const pasted = typed ? found.findIndex((t) => t.text === typed || t.text === `${typed}.`) : -1;
  if (pasted > 0) found.unshift(...found.splice(pasted, 1));
  return found;
}

// Every group that has claims or includes one that has, with most claims first.
function listGroups() {
  const choices = new Map();
  for (const { key: group, members } of tallied(triples, (t) => t.group)) {
    for (const name of [group.name, ...group.wholes]) {
      if (!choices.has(name)) choices.set(name, { name, claims: 0, parts: [] });
      choices.get(name).claims += members.length;
      if (name !== group.name) choices.get(name).parts.push(group.name);
    }
  }
  for (const { name, claims, parts } of [...choices.values()].sort((a, b) => b.claims - a.claims)) {
    const includes = make("small", { title: parts.join(", ") }, parts.length ? `includes ${firstOf(parts, 6)}` : "");
    find("#group-list").append(make("label", { class: "check" },
      make("input", { type: "checkbox", name: "group", value: name }), make("span", {}, `${name} (${counted(claims, "claim")})`, includes)));
  }
}

function showFilters(now) {
  for (const control of form.elements) {
    if (control.type === "checkbox") control.checked = now.getAll(control.name).includes(control.value);
    else if (control.name && control.value !== (now.get(control.name) ?? "")) control.value = now.get(control.name) ?? "";
  }
  const chip = (text, changes) => make("a", { href: address(changes), "aria-label": `Remove ${text}` }, `${text} ✕`);
  const names = now.getAll("group"), theme = now.has("theme") && themes.find((each) => each.id === now.get("theme"));
  const reach = (name) => (!now.has("exact") && groups.some((group) => group.wholes.includes(name)) ? " and its subgroups" : "");
  const chips = [
    ...names.map((name) => chip(name + reach(name), { group: names.filter((other) => other !== name), ...(names.length > 1 ? {} : { exact: null }) })),
    now.has("theme") && chip(`Theme: ${theme?.name ?? now.get("theme")}`, { theme: null }),
    now.has("attribute") && chip(`“${now.get("attribute")}”`, { attribute: null }),
    [...now.keys()].some((name) => !["view", "order", "limit"].includes(name)) && make("a", { href: `#view=${viewOf(now)}` }, "Clear all"),
  ];
  find("#chosen").replaceChildren(...chips.filter(Boolean));
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  if (!target.name) return;
  const now = state(), changes = { [target.name]: new FormData(form).getAll(target.name) };
  const startsTyping = target.name === "q" && !now.has("q");
  if (now.has("claim") || (startsTyping && viewOf(now) === "themes")) changes.view = "claims";
  // Back undoes a search, not each of its letters.
  history[target.name === "q" && !startsTyping ? "replaceState" : "pushState"](null, "", address(changes));
  render();
};
find("#find-group").oninput = ({ target }) => {
  for (const label of find("#group-list").children) label.hidden = !label.firstChild.value.toLowerCase().includes(target.value.trim().toLowerCase());
};
addEventListener("click", ({ target }) => (find("#groups").open &&= find("#groups").contains(target)));
find("#groups").onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  find("#groups").open = false;
  find("#groups summary").focus();
};
