// The list of claims, each of which opens to its posts.
const FIRST_POSTS = 5;

function evidence(triple) {
  const posts = postsOf(triple), list = make("div", {}), note = make("p", { class: "note" });
  const quote = ([text, source, row]) => make("blockquote", {}, text, make("small", {}, `${data.sources[source]}, row ${row}`));

  function show(count) {
    for (const post of posts.slice(list.children.length, count)) list.append(quote(post));
    const shown = list.children.length, all = make("button", { onclick: () => show(posts.length) }, `Show all ${number(posts.length)}`);
    const elsewhere = ` This page holds ${number(posts.length)}; claims.jsonl has every one, under “triple”: “${triple.id}”.`;
    note.replaceChildren(
      triple.support ? `${number(shown)} of ${counted(triple.support, "post")}. Rows count from 0, below any header.` : "No post says this.",
      posts.length < triple.support ? elsewhere : "", " ", shown < posts.length ? all : "");
  }
  show(FIRST_POSTS);
  return [list, note];
}

function claimRow(triple) {
  const mark = make("mark", {}, decisionNote(triple.id));
  const row = make("details", { class: "claim" }, make("summary", {},
    make("span", {}, make("span", { class: "sentence" }, triple.sentence), " ", make("small", { "data-kind": triple.kind }, triple.kind), " ", mark),
    make("span", {}, number(triple.support)),
    make("span", {}, triple.harm.toFixed(2))));
  row.ontoggle = () => {
    if (row.children.length > 1) return;
    const theme = make("a", { href: address({ view: "claims", theme: triple.theme.id }, new URLSearchParams()) }, triple.theme.name);
    row.append(make("div", {}, ...evidence(triple), ...reviewControls(triple, () => (mark.textContent = decisionNote(triple.id))),
      make("p", { class: "note" }, "Theme: ", theme, " · ", make("a", { href: `#claim=${encodeURIComponent(triple.id)}` }, "Link to this claim"))));
  };
  return row;
}

const inOrder = (found, now) => (now.get("order") === "harm" ? found.toSorted((a, b) => b.harm - a.harm) : found);

function showClaims(found, now) {
  for (const [selector, order] of [["#by-posts", null], ["#by-harm", "harm"]]) {
    Object.assign(find(selector), { href: address({ order }), ariaCurrent: now.get("order") === order });
  }
  paged(find("#claims"), inOrder(found, now), claimRow, 50);
  if (found.length === 1) find(".claim").open = true;
}

find("#export").onclick = () => {
  const now = state(), rows = inOrder(matching(now), now).map((t) => [t.id, t.sentence, t.group.name, t.attribute, t.support, t.kind, t.harm, t.theme.id]);
  download("claims.csv", [["id", "sentence", "group", "attribute", "support", "kind", "harm", "theme"], ...rows], ",");
};
