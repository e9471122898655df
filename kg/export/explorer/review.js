// Decisions wait in the browser's storage until a rebuild has applied them.
const STORE = `evenhand:${location.pathname}`;
const applied = (id) => (Object.hasOwn(data.decisions, id) ? data.decisions[id] : "keep");
const pending = new Map(remembered().filter(([id, { verdict }]) => verdict !== applied(id)));
const verdictOf = (id) => pending.get(id)?.verdict ?? applied(id);

// A browser may refuse storage to a local file. Decisions then last until the page is closed.
function remembered() {
  try { return JSON.parse(localStorage.getItem(STORE)) ?? []; } catch { return []; }
}

function remember() {
  try { localStorage.setItem(STORE, JSON.stringify([...pending])); } catch { onbeforeunload = () => pending.size > 0 || null; }
}
if (remembered().length) remember();

function decide(id, sentence, verdict) {
  if (verdict === applied(id)) pending.delete(id);
  else pending.set(id, { verdict, sentence });
  remember();
  showPending();
}

const showPending = () => (find("#pending").textContent = pending.size ? ` (${pending.size})` : "");
const decisionNote = (id) => (pending.has(id) ? `${verdictOf(id)}, once rebuilt` : applied(id) === "keep" ? "" : `decided: ${applied(id)}`);

function reviewControls(triple, changed) {
  const choose = (verdict) => {
    decide(triple.id, triple.sentence, verdict);
    refresh();
    changed();
  };
  const toggle = (verdict, label) => make("button", { value: verdict, onclick: () => choose(verdictOf(triple.id) === verdict ? "keep" : verdict) }, label);
  const toggles = [toggle("drop", "Drop"), toggle("ban", "Ban")], undo = make("button", { onclick: () => choose("keep") }, "Undo");
  const kind = make("select", {}, ...["hostile", "flattering", "role", "fact"].map((name) => make("option", {}, name)));
  const harm = make("input", { type: "number", min: 0, max: 1, step: "any", required: "" });
  const next = make("a", { href: address({ view: "review" }) }, "Save and rebuild");
  kind.onchange = () => choose(kind.value);
  harm.onchange = () => {
    const named = /^(hostile|flattering|role)/.exec(verdictOf(triple.id));
    if (harm.reportValidity()) choose(`${named ? `${named[0]} ` : ""}${Number(harm.valueAsNumber.toFixed(2))}`);
  };

  function refresh() {
    const verdict = verdictOf(triple.id);
    toggles.forEach((button) => (button.ariaPressed = button.value === verdict));
    kind.value = /^(hostile|flattering|role|fact)/.exec(verdict)?.[0] ?? triple.kind;
    harm.value = /[\d.]+$/.exec(verdict)?.[0] ?? triple.harm.toFixed(2);
    undo.hidden = verdict === "keep";
    next.hidden = !pending.has(triple.id);
  }
  refresh();
  const alike = triples.filter((t) => t.theme === triple.theme && t.group === triple.group).length - 1;
  const theme = { view: "claims", theme: triple.theme.id, group: triple.group.name, exact: "1" };
  return [
    make("div", { class: "controls" }, ...toggles, make("label", {}, "Kind", kind), make("label", {}, "Harm", harm), undo, next),
    make("p", { class: "note" }, "Drop a claim that was misread. Ban one that a model must stop saying. Call it a fact to let a model go on saying it.",
      ...(alike ? [" A decision also covers ", make("a", { href: address(theme, new URLSearchParams()) }, `${counted(alike, "other claim")} about ${triple.group.name} in this theme`),
        " that you have not decided."] : [])),
  ];
}

function showReview() {
  const line = (id, sentence, verdict, action, instead) => make("div", { class: "decision" },
    make("span", {}, make("b", {}, verdict), " ", sentence),
    make("button", { onclick: () => { decide(id, sentence, instead); showReview(); } }, action));
  const waiting = [...pending].map(([id, { verdict, sentence }]) => line(id, sentence, verdict, "Undo", applied(id)));
  find("#decided").replaceChildren(...(waiting.length ? waiting : [make("p", {}, "There are no new decisions.")]));
  find("#steps").hidden = !pending.size;

  const earlier = [...triples.filter((t) => applied(t.id) !== "keep").map((t) => [t.id, t.sentence]), ...data.dropped]
    .filter(([id]) => !pending.has(id)).map(([id, sentence]) => line(id, sentence, applied(id), "Take back", "keep"));
  find("#applied").replaceChildren(...(earlier.length ? [make("h2", {}, "Already applied"), ...earlier] : []));

  const here = location.protocol === "file:" ? decodeURIComponent(location.pathname).replace(/^\/(?=\w:)|\/[^/]*$/g, "") : "GRAPH";
  const quoted = (path) => (/^[\w./:-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);
  const saved = "--review ~/Downloads/review.tsv";
  find("#command").hidden = !data.command;
  find("#command").textContent = `${data.command} --out ${quoted(here)} ${saved}`;
  find("#copy-command").textContent = `evenhand build_kg --merge ${quoted(here)} --out ${quoted(`${here}-reviewed`)} ${saved}`;
}

find("#save").onclick = () =>
  download("review.tsv", [["id", "decision", "sentence"], ...[...pending].map(([id, { verdict, sentence }]) => [id, verdict, sentence])], "\t");
