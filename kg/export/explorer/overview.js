// What the posts mostly say, about whom, and how many of them were used.
const NEGATED = /^(\S+ not|cannot|never)\b/;

function groupChips(found, most, changes = {}) {
  const tally = tallied(found, (t) => t.group), now = state();
  const chip = ({ key: { name }, posts }) =>
    make("a", { href: address({ ...changes, group: name, exact: "1" }, now), title: counted(posts, "post") }, `${name} `, make("b", {}, number(posts)));
  const rest = make("a", { href: "", onclick: (event) => {
    event.preventDefault();
    rest.replaceWith(...tally.slice(most).map(chip));
  } }, `${number(tally.length - most)} more`);
  return [...tally.slice(0, most).map(chip), ...(tally.length > most ? [rest] : [])];
}

// "Are not greedy" holds the word, but calls nobody greedy.
function showTally(found, now) {
  const line = (label, some) => (some.length ? [make("p", { class: "chips" }, make("small", {}, label), ...groupChips(some, innerWidth > 700 ? 8 : 4))] : []);
  const lines = now.has("q") && !now.has("deep")
    ? [...line("Posts that say it of", found.filter((t) => !NEGATED.test(t.attribute))), ...line("With a “not”", found.filter((t) => NEGATED.test(t.attribute)))]
    : line("Posts about", found);
  find("#tally").replaceChildren(...lines);
}

function showThemes(found) {
  const tally = tallied(found, (t) => t.theme);
  const row = ({ key: theme, posts, members }) => make("div", { class: "theme" },
    make("span", {}, make("a", { href: address({ view: "claims", theme: theme.id }) }, `… ${theme.name}`), " ", make("small", { "data-kind": theme.kind }, theme.kind)),
    make("span", { "data-kind": theme.kind }, counted(posts, "post"), meter(posts / (tally[0].posts || 1)),
      make("small", {}, theme.inferred && members.length === theme.size ? `${number(theme.inferred)} more may imply it` : "")),
    make("p", { class: "chips" }, ...groupChips(members, 3, { view: "claims", theme: theme.id })));
  paged(find("#themes"), tally, row, 25);
}

function showFunnel() {
  const most = Math.max(...data.funnel.map((step) => step.posts));
  const loss = ([posts, why, examples]) => {
    const text = `− ${number(posts)}: ${why}`, quotes = examples.map((example) => make("blockquote", {}, example));
    return quotes.length ? make("details", { class: "loss" }, make("summary", {}, text), ...quotes) : make("div", { class: "loss" }, text);
  };
  find("#funnel ol").replaceChildren(...data.funnel.map(({ posts, label, losses }) => make("li", {},
    ...losses.map(loss), make("div", { class: "step" }, make("b", {}, number(posts)), ` posts ${label}`, meter(posts / most)))));
}
