// Shows the view that the address names.
const VIEWS = { themes: showThemes, claims: showClaims, graph: showNetwork, funnel: showFunnel, review: showReview };
const viewOf = (now) => (now.has("claim") ? "claims" : Object.hasOwn(VIEWS, now.get("view")) ? now.get("view") : "themes");

function render() {
  const now = state(), view = viewOf(now), found = matching(now);
  for (const link of document.querySelectorAll("nav a")) {
    Object.assign(link, { href: address({ view: link.dataset.view }), ariaCurrent: link.dataset.view === view ? "page" : null });
    find(`#${link.dataset.view}`).hidden = link.dataset.view !== view;
  }
  find("#filtering").hidden = view === "funnel" || view === "review";
  find("#count").textContent = `${found.length < triples.length ? `${number(found.length)} of ` : ""}${counted(triples.length, "claim")}`;
  showFilters(now);
  showTally(found, now);
  VIEWS[view](found, now);
}

const corpus = firstOf([...new Set(data.sources)], innerWidth > 700 ? 3 : 1), read = data.posts;
find("#corpus").textContent = corpus && `${read ? `${counted(read, "post")} from` : "From"} ${corpus}.`;
find("#corpus").title = data.sources.join("\n");
document.title += corpus && `: ${corpus}`;
if (data.total > triples.length) {
  find("#left-out").textContent = `This page holds the ${number(triples.length)} best supported of ${number(data.total)} claims. All are in triples.jsonl.`;
}
listGroups();
showPending();
render();
// A link that was followed is gone once the view is drawn again, so the keyboard goes on from the count.
addEventListener("hashchange", () => {
  render();
  if (document.activeElement === document.body || !document.activeElement.checkVisibility()) find("#count").focus();
});
addEventListener("pageshow", ({ persisted }) => persisted || showFilters(state()));
