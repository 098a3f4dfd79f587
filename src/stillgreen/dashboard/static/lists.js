// The pages that list things: the overview, runs, the ledger, and a stream from another program.

const URGENCY = { blocked: 0, claim: 1, stalled: 2 };
const sessionHref = (card) => `#/${card.key.startsWith("run-") ? "run" : "session"}/${card.key}`;
const welcome = (title, ...content) => h("div.welcome", h("h1", title), content.map((text) => h("p", prose(text))));

function overviewView({ sessions, runs, streams, problems, live, projects: worktrees }) {
  const warnings = h("div", problems.map((problem) => h("p.concern", chip("claim", "Problem"), h("span", problem))));
  if (!sessions.length && !streams.length && !runs.length) {
    return [warnings, welcome("No agent has been seen yet", "Run `stillgreen init` in a project and start Claude Code, Codex or Pi there. It will appear here by itself.",
      "For past sessions, run `stillgreen dashboard PATH`, or try `stillgreen dashboard --examples`.")];
  }
  const projects = Map.groupBy(sessions, (card) => card.project);
  return [
    warnings,
    h("div.heading", h("h1", "Overview"), h("p.note", `${plural(sessions.length, live ? "session" : "recorded session")} in ${plural(projects.size, live ? "worktree" : "project")}`,
      !live && " · ✓ passed and current, ½ partial, ~ stale, ✗ failed, ? unknown")),
    attention(sessions, runs, live),
    some([...projects], 30, "older projects", (each) => each.map(([project, cards]) => projectPanel(project, cards, worktrees[project]))),
    streams.length > 0 && panel("Streams from other programs", "", table(["Stream", "Source", "State", "#Events"], streams.map((stream) => [
      h("a", { href: `#/stream/${stream.streamId}` }, stream.streamId), stream.latest["stream.opened"]?.source.adapter, chip(stream.closed ? "closed" : "open"), whole(stream.sequence)]))),
  ];
}

function attention(sessions, runs, live) {
  const all = [...sessions, ...runs].flatMap((card) => card.concerns.map((concern) => [card, concern]));
  // A live worktree's blocker is every session's, and is listed once.
  const once = Map.groupBy(all, ([card, concern]) => (live && concern.event ? `${card.project} ${concern.event} ${concern.title}` : concern));
  const items = [...once.values()].map(([leading]) => leading).sort((a, b) => URGENCY[a[1].kind] - URGENCY[b[1].kind]);
  const item = ([card, concern]) => h("li", h("a.alert", { href: sessionHref(card) }, h("span", chip(concern.kind, concern.title)),
    h("span.what", h("strong", folderName(card.project)), " · ", prose(concern.detail)), h("span.note", `${card.host} ${card.short_id} · `, ago(card.active))));
  return panel("Needs attention", items.length ? whole(items.length) : "",
    items.length ? some(items, 8, "more", (each) => h("ul.feed", each.map(item))) : h("p", chip("passed", "Nothing is blocked, falsely claimed or stalled")));
}

function projectPanel(project, cards, live) {
  const row = (card) => h("li", h("a.session", { href: sessionHref(card) },
    h("span.note", h("strong", card.host), " ", card.short_id), h("span.what", card.goal || h("span.note", "No goal to show")),
    live ? h("span.chips", chip(card.status)) : checkChips(card.checks, true), h("span.note.number", card.tokens != null && `${amount(card.tokens)} tokens`), h("span.note.number", ago(card.active))));
  return panel(folderName(project), [live && checkChips(cards[0].checks), h("span.path", project, live && [" · files compared at ", when(live.scanned, CLOCK)])], some(cards, 5, "older", (each) => h("ul.feed", each.map(row))));
}

function runsView({ runs }) {
  if (!runs.length) return welcome("No runs yet", "Runs of skills, and tasks, appear here. Start one with `stillgreen skill run` or `stillgreen task start`.");
  return [h("div.heading", h("h1", "Runs"), h("p.note", "Skills and tasks, latest on top")), h("section.panel", table(["Run", "Skill", "Project", "Status", "Updated"], runs.map((run) => [
    [h("a", { href: sessionHref(run) }, run.id), h("div.note", run.goal)], run.host, run.project, runChip(run.status, true), ago(run.active)])))];
}

const LEDGER_COLUMNS = { Piece: "id", Kind: "kind", "#Tokens": "tokens", "#Offered": "offered", "#Used": "used", "#Uses an offer": "earn_rate", "#Runs using it": "earn_rate_per_run" };

function ledgerView(ledger, projects, chosen) {
  const { query } = route();
  const field = Object.values(LEDGER_COLUMNS).find((name) => name === query.get("sort")) ?? "tokens";
  const rising = query.get("order") === "up";
  const compare = ({ [field]: a }, { [field]: b }) => (a == null) - (b == null) || (rising ? 1 : -1) * (a < b ? -1 : a > b ? 1 : 0);
  const heading = (text, at) => {
    const name = Object.values(LEDGER_COLUMNS)[at];
    const order = (name === field ? !rising : at < 2) ? "up" : "down";
    return h("th", { scope: "col", "aria-sort": name === field && (rising ? "ascending" : "descending") }, h("a", { href: here({ sort: name, order }) }, text));
  };
  const rate = (share, places) => (share == null ? "n/a" : `${(100 * share).toFixed(places)}%`);
  const row = (each) => [[h("code", each.id), " ", each.used === 0 && chip("claim", "never used"), each.unmetered && h("span.note", each.basis.join(", ").replaceAll("-", " "))],
    each.kind, amount(each.tokens), whole(each.offered), whole(each.used), rate(each.earn_rate, 1), rate(each.earn_rate_per_run, 0)];
  const idle = (each) => [[h("span.note", `${each.kind} `), h("strong", each.id)], amount(each.tokens), Object.entries(each.removal).map(([host, setting]) => h("div", h("span.note", `${host} `), h("code", setting)))];
  const tabs = h("nav.tabs", { "aria-label": "Projects" }, Object.entries(projects).sort().map(([root, { key }]) => h("a", { href: here({ project: key }), "aria-current": key === chosen && "page" }, folderName(root))));
  if (!ledger.rows.length) return [tabs, welcome("Nothing to tally yet", "The ledger shows which tools, skills and instructions cost tokens and are never used. It needs one model call.")];
  return [h("div.heading", h("h1", "Ledger"), h("p.note", `${plural(ledger.runs_recorded, "run")}. Tokens are estimates, summed over all requests. What could not be observed is n/a.`)), tabs,
    ledger.idle.length > 0 && panel("Offered and never used", whole(ledger.idle.length), some(ledger.idle, 5, "more", (each) => table(["Piece", "#Tokens", "To remove it"], each.map(idle)))),
    h("section.panel.sortable", { "aria-label": "All pieces" }, table(Object.keys(LEDGER_COLUMNS), ledger.rows.toSorted(compare).map(row), heading))];
}

function streamView({ streamId, closed, latest, messages, messageHistory, events }) {
  const git = latest["git.observed"]?.payload, observed = latest["context.observed"]?.payload;
  const event = (each) => h("li", h("details", h("summary", `${each.sequence}. ${each.kind}`), h("pre", JSON.stringify(each, null, 2))));
  return [h("div.heading", h("p.note", "A stream from ", latest["stream.opened"]?.source.adapter ?? "another program"), h("h1", streamId), h("p.chips", chip(closed ? "closed" : "open"))),
    h("div.columns",
      h("div", panel("Conversation", messageHistory.incomplete && "some of it was cut or let go", messages.length ? h("ul", messages.toReversed().map((each) => message(each.role, each.observedAt, each.text))) : empty("Nothing has been said yet."))),
      h("div", panel("Latest", "", facts({ folder: git?.root, branch: git?.branch, files: git?.dirty, context: latest["context.compiled"]?.payload.digest.slice(0, 12), certification: chip(observed?.certification.toLowerCase() ?? "not_observed") })),
        panel("Events", "", h("ul", events.toReversed().map(event)))))];
}
