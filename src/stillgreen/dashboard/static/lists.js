// The pages that list things: the overview, runs, and a stream from another program.

const URGENCY = { blocked: 0, claim: 1, stalled: 2 };
// How many items the overview shows before each disclosure.
const LISTED = { projects: 30, concerns: 8, sessions: 5 };
const SIGNS_EXPLAINED = " · ✓ passed and current, ½ partial, ~ stale, ✗ failed, ? unknown";

function sessionHref({ key }) {
  return key.startsWith("run-") ? `#/run/${key}` : `#/session/${key}`;
}

function overviewView({ sessions, runs, streams, problems, live, hosts, projects: worktrees }) {
  const warnings = h("div", problems.map(problemLine));
  if (!sessions.length && !streams.length && !runs.length) return [warnings, firstVisit(hosts)];
  const projects = Map.groupBy(sessions, (card) => card.project);
  const counts = live
    ? `${plural(sessions.length, "session")} in ${plural(projects.size, "worktree")}`
    : `${plural(sessions.length, "recorded session")} in ${plural(projects.size, "project")}`;
  const drawProjects = (some) => some.map(([project, cards]) => projectPanel(project, cards, worktrees[project]));
  return [
    warnings,
    pageHeading("Overview", counts, !live && SIGNS_EXPLAINED),
    attentionPanel([...sessions, ...runs], live),
    firstFew([...projects], LISTED.projects, "older projects", drawProjects),
    streams.length > 0 && streamsPanel(streams),
  ];
}

function problemLine(problem) {
  return h("p.concern", chip("claim", "Problem"), h("span", problem));
}

function firstVisit(hosts) {
  return welcome(
    "No agent has been seen yet",
    `Run \`stillgreen init\` in a project and start ${hosts} there. It will appear here by itself.`,
    "For past sessions, run `stillgreen dashboard PATH`, or try `stillgreen dashboard --examples`.",
  );
}

function attentionPanel(cards, live) {
  const alerts = distinctAlerts(cards, live).sort((a, b) => URGENCY[a.concern.kind] - URGENCY[b.concern.kind]);
  if (!alerts.length) {
    return panel("Needs attention", "", h("p", chip("passed", "Nothing is blocked, falsely claimed or stalled")));
  }
  const list = firstFew(alerts, LISTED.concerns, "more", listOf("ul.feed", alertItem));
  return panel("Needs attention", whole(alerts.length), list);
}

// Pairs each concern with its card. A live worktree's blocker is every session's, and is listed once.
function distinctAlerts(cards, live) {
  const alerts = new Map();
  for (const card of cards) {
    for (const concern of card.concerns) {
      const identity = live && concern.event ? `${card.project} ${concern.event} ${concern.title}` : concern;
      if (!alerts.has(identity)) alerts.set(identity, { card, concern });
    }
  }
  return [...alerts.values()];
}

function alertItem({ card, concern }) {
  const link = h(
    "a.alert",
    { href: sessionHref(card) },
    h("span", chip(concern.kind, concern.title)),
    h("span.what", h("strong", folderName(card.project)), " · ", prose(concern.detail)),
    note(`${card.host} ${card.short_id} · `, ago(card.active)),
  );
  return h("li", link);
}

// `worktree` is absent for recordings. A worktree's checks are shown once, and a recording's with each session.
function projectPanel(project, cards, worktree) {
  const compared = worktree && [" · files compared at ", when(worktree.scanned, CLOCK)];
  const remark = [worktree && checkChips(cards[0].checks), h("span.path", project, compared)];
  const list = listOf("ul.feed", (card) => sessionItem(card, Boolean(worktree)));
  return panel(folderName(project), remark, firstFew(cards, LISTED.sessions, "older", list));
}

function sessionItem(card, live) {
  const link = h(
    "a.session",
    { href: sessionHref(card) },
    note(h("strong", card.host), " ", card.short_id),
    h("span.what", card.goal || note("No goal to show")),
    live ? h("span.chips", chip(card.status)) : checkChips(card.checks, { short: true }),
    h("span.note.number", card.tokens != null && `${amount(card.tokens)} tokens`),
    h("span.note.number", ago(card.active)),
  );
  return h("li", link);
}

function runsView({ runs }) {
  if (!runs.length) {
    return welcome(
      "No runs yet",
      "Runs of skills, and tasks, appear here. Start one with `stillgreen skill run` or `stillgreen task start`.",
    );
  }
  const rows = runs.map((run) => {
    const name = [h("a", { href: sessionHref(run) }, run.id), h("div.note", run.goal)];
    return [name, run.host, run.project, runChip(run.status), ago(run.active)];
  });
  return [
    pageHeading("Runs", "Skills and tasks, latest on top"),
    h("section.panel", table(["Run", "Skill", "Project", "Status", "Updated"], rows)),
  ];
}

const adapterOf = (stream) => stream.latest["stream.opened"]?.source.adapter;
const streamChip = (stream) => chip(stream.closed ? "closed" : "open");

function streamsPanel(streams) {
  const rows = streams.map((stream) => {
    const link = h("a", { href: `#/stream/${stream.streamId}` }, stream.streamId);
    return [link, adapterOf(stream), streamChip(stream), whole(stream.sequence)];
  });
  return panel("Streams from other programs", "", table(["Stream", "Source", "State", "#Events"], rows));
}

function streamView(stream) {
  const heading = h(
    "div.heading",
    h("p.note", "A stream from ", adapterOf(stream) ?? "another program"),
    h("h1", stream.streamId),
    h("p.chips", streamChip(stream)),
  );
  const events = panel("Events", "", h("ul", stream.events.toReversed().map(streamEventItem)));
  return [heading, h("div.columns", h("div", streamConversation(stream)), h("div", streamLatest(stream), events))];
}

function streamConversation({ messages, messageHistory }) {
  const items = messages.toReversed().map(({ role, observedAt, text }) => message({ role, time: observedAt, text }));
  const list = items.length ? h("ul", items) : empty("Nothing has been said yet.");
  return panel("Conversation", messageHistory.incomplete && "some of it was cut or let go", list);
}

function streamLatest({ latest }) {
  const git = latest["git.observed"]?.payload;
  const observed = latest["context.observed"]?.payload;
  const known = facts({
    folder: git?.root,
    branch: git?.branch,
    files: git?.dirty,
    context: shortDigest(latest["context.compiled"]?.payload.digest),
    certification: chip(observed?.certification.toLowerCase() ?? "not_observed"),
  });
  return panel("Latest", "", known);
}

function streamEventItem(event) {
  return h("li", h("details", h("summary", `${event.sequence}. ${event.kind}`), h("pre", indented(event))));
}
