// Groups on the left, what is said of them on the right, and a line for each claim.
const ROW = 26, DRAWN = 150;

// The best supported. Among equals each group takes its turn, so a cut favours no name.
function strongest(found, limit) {
  if (found.length <= limit) return found;
  const ranked = found.toSorted((a, b) => b.support - a.support), last = ranked[limit - 1].support;
  const chosen = ranked.filter((t) => t.support > last), turns = tallied(ranked.filter((t) => t.support === last), (t) => t.group);
  for (let turn = 0; chosen.length < limit; turn++) chosen.push(...turns.flatMap(({ members }) => members[turn] ?? []));
  return chosen.slice(0, limit);
}

function showNetwork(found, now) {
  const limit = [...find("#limit").options].some((option) => option.value === now.get("limit")) ? Number(now.get("limit")) : DRAWN;
  const edges = strongest(found, limit), network = find("#network");
  find("#limit").value = limit;
  find("#drawn").textContent = edges.length < found.length
    ? `The ${number(edges.length)} best supported of ${counted(found.length, "claim")}.` : `All ${counted(found.length, "claim")}.`;

  // An attribute stands with the group that it is most said of, and a group beside the first of its own.
  const left = tallied(edges, (t) => t.group), rank = new Map(left.map(({ key }, index) => [key, index]));
  const right = tallied(edges, (t) => t.attribute).sort((a, b) => rank.get(a.members[0].group) - rank.get(b.members[0].group));
  const rows = new Map();
  let next = 0;
  for (const { key: group } of left) {
    const own = right.filter(({ members }) => members[0].group === group);
    rows.set(group, next + Math.min(3, Math.max(0, own.length - 1) / 2));
    own.forEach(({ key }, index) => rows.set(key, next + index));
    next += Math.max(1, own.length);
  }

  const most = Math.max(1, ...edges.map((t) => t.support)), y = (key) => (rows.get(key) + 0.5) * ROW;
  const lines = new Map(edges.map((t) => [t, make("path", {
    "data-kind": t.kind, "stroke-width": 1 + 6 * Math.sqrt(t.support / most),
    d: `M0 ${y(t.group)}C50 ${y(t.group)} 50 ${y(t.attribute)} 100 ${y(t.attribute)}`,
  })]));
  const node = ({ key, posts, members }, name, others, changes) => {
    const light = (on) => () => {
      network.classList.toggle("focused", on);
      members.forEach((t) => lines.get(t).classList.toggle("lit", on));
    };
    const title = `${name} (${counted(posts, "post")}): ${firstOf(members.map(others), 5)}`;
    return make("a", {
      href: address({ view: "claims", ...changes }), title, "aria-label": title, style: `top:${rows.get(key) * ROW}px`,
      onmouseenter: light(true), onfocus: light(true), onmouseleave: light(false), onblur: light(false),
    }, name);
  };
  network.classList.remove("focused");
  find("#left").replaceChildren(...left.map((entry) => node(entry, entry.key.name, (t) => t.attribute, { group: entry.key.name, exact: "1" })));
  find("#right").replaceChildren(...right.map((entry) => node(entry, entry.key, (t) => t.group.name, { attribute: entry.key })));
  const svg = find("#network svg");
  svg.setAttribute("viewBox", `0 0 100 ${next * ROW}`);
  svg.style.height = `${next * ROW}px`;
  svg.replaceChildren(...lines.values());
}

find("#limit").onchange = ({ target }) => (location.hash = address({ limit: target.value }));
