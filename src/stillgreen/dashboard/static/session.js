// One session, or one run of a skill, as of the slider's event.

const ROW_NAMES = {
  user_prompt: "prompt",
  agent_end: "reply",
  file_change: "changed",
  state_patch: "state",
  other: "tool",
  delegate: "subagent",
  session_resume: "start",
  session_end: "end",
  context_compiled: "context",
  context_injected: "injected",
};
const ARRIVALS = { match: "arrived intact", mismatch: "did not arrive intact", not_observed: "not observed yet" };
// How many items a panel shows before its disclosure.
const SHOWN = { claims: 3, files: 8 };
const WORTH_TELLING_SECONDS = 60;

function sessionView(page) {
  const { card, moment, run } = page;
  document.title = `${folderName(card.project)} · ${card.host} · stillgreen`;
  const [left, right] = run ? runColumns(page) : sessionColumns(page);
  // The panel of failures says more of a failed check than its concern does.
  const concerns = moment.concerns.filter(({ kind }) => kind !== "blocked" || !moment.failures.length);
  return [
    sessionHeading(page),
    chart(page),
    h("div", concerns.map(concernLine)),
    h("div.columns", h("div", left), h("div", right)),
  ];
}

function sessionColumns(page) {
  const { moment } = page;
  return [
    [failuresPanel(page), checksPanel(page), claimsPanel(moment), activityPanel(page)],
    [taskPanels(page), planPanel(moment), filesPanel(moment), contextPanel(page), conversationPanel(page)],
  ];
}

function runColumns(page) {
  const { moment, run, tasks, at, last } = page;
  const steps = tasks.length > 0 && at === last ? taskPanels(page) : planPanel(moment);
  return [
    [operationPanel(run), steps, activityPanel(page)],
    [runPanel(run), statePanel(moment, tasks.length > 0)],
  ];
}

function sessionHeading(page) {
  const { card, moment, name, worktree } = page;
  const untitled = page.messages ? "No goal yet" : `Session ${card.short_id}`;
  const project = h("strong", { title: card.project }, name ?? folderName(card.project));
  const toProject = worktree ? `#/project/${worktree}` : name && projectHref(name);
  const toPresent = h("a", { href: toProject }, "See the project as it stands now");
  return h(
    "div.heading",
    h("p.note", toProject ? h("a", { href: toProject }, project) : project, ` · ${card.host} · ${card.short_id}`),
    h("h1", evidenceLink(moment.goal?.event, moment.goal?.text ?? untitled)),
    h("p.chips", statusChip(page), checkChips(moment.standings), note(prose(spending(moment)))),
    card.extent === "own" && h("p.note", "Others have worked here since this session did. ", toPresent),
  );
}

// A run's own status is known only for the present.
function statusChip({ run, moment, at, last }) {
  if (!run) return chip(moment.status);
  return runChip(at === last ? run.status : moment.status);
}

function spending({ tokens, compactions, since_advance: since }) {
  const parts = [];
  if (tokens.input != null) {
    const total = Object.values(tokens).reduce((sum, count) => sum + count, 0);
    parts.push(`${amount(total)} tokens`);
  }
  if (compactions > 0) parts.push(plural(compactions, "compaction"));
  if (since?.advance && since.seconds >= WORTH_TELLING_SECONDS) {
    const tokens = since.tokens == null ? "" : ` and ${amount(since.tokens)} tokens`;
    parts.push(`${duration(since.seconds)}${tokens} since its last progress (${since.advance.text})`);
  }
  return parts.join(" · ");
}

function concernLine(concern) {
  return h("p.concern", concernChip(concern), h("span.brief", evidenceLink(concern.event, prose(concern.detail))));
}

function claimsPanel({ claims }) {
  if (!claims.length) return placeholder();
  const list = firstFew(claims.toReversed(), SHOWN.claims, "earlier", listOf("ul.rows", claimItem));
  return panel("Claims", "judged when they were made", list);
}

function claimItem(claim) {
  const said = evidenceLink(claim.event, claim.text ? `“${claim.text}”` : `About ${claim.kind}`);
  const why = h("div.note", evidenceLink(claim.evidence, prose(claim.why)));
  const notes = (claim.notes ?? []).map((note) => h("div.note", prose(`Note: ${note}`)));
  return h("li.check", h("span.chips", chip(claim.status)), h("div", said, why, ...notes));
}

function filesPanel({ changed_files: changed }) {
  const files = Object.entries(changed);
  if (!files.length) return panel("Changed files", "", empty("Nothing has been changed."));
  const list = listOf("ul.files", ([name, event]) => h("li", evidenceLink(event, h("code", name))));
  return panel("Changed files", whole(files.length), firstFew(files, SHOWN.files, "more", list));
}

function contextPanel({ moment: { context }, drifted }) {
  if (!context) return placeholder();
  const { failure, digest, sources = [], id } = context.compiled;
  const sourceItems = sources.map((each) => sourceItem(each, drifted.includes(each.path)));
  return panel(
    "Initial context",
    evidenceLink(id, shortDigest(digest) || "details"),
    failure && h("p", chip("failed"), " ", failure),
    Object.entries(context.proofs).map(arrivalLine),
    h("ul.files", sourceItems),
  );
}

function arrivalLine([agent, { certification, boundary }]) {
  const where = note(agent && ` subagent ${agent.slice(-8)}`, boundary && ` at ${boundary}`);
  return h("p", chip(certification, ARRIVALS[certification]), where);
}

function sourceItem({ path, tokens }, hasChanged) {
  const size = note(` about ${amount(tokens)} tokens `);
  return h("li", h("code", path), size, hasChanged && chip("changed", "changed on disk"));
}

// Makes the list `name` twice as long. It stands at the list's end, so the reader goes on from where they were.
function earlierItem(page, name) {
  const longer = here({ [name]: 2 * page[name].length });
  return page.more[name] && h("li.more", h("a", { href: longer }, "Show earlier"));
}

function conversationPanel(page) {
  if (!page.messages) return panel("Conversation", "", empty("Its text is switched off."));
  const items = page.messages.map((row) => message({ ...row, role: row.kind }));
  const list = h("ul.scrolls", { tabindex: 0 }, items, earlierItem(page, "messages"));
  const content = items.length ? list : empty("Nothing has been said yet.");
  return panel("Conversation", "prompts and closing messages, latest on top", content);
}

function activityPanel(page) {
  const title = page.run ? "Steps and state changes" : "Activity";
  return panel(title, "latest on top", h("ul.feed.scrolls", page.rows.map(activityItem), earlierItem(page, "rows")));
}

function activityItem({ event, time, kind, text, outcome, by }) {
  const name = h("span.kind", ROW_NAMES[kind] ?? kind);
  const what = h("span.what", text, by && h("span.note.by", by));
  return h("li", evidenceLink(event, when(time, CLOCK), name, what, outcome && chip(outcome)));
}

// A task's own panel says all that its state does, so that is folded away.
function statePanel(moment, isFolded) {
  const state = h("pre", indented(moment.skill_state ?? {}));
  return panel("State", "", isFolded ? h("details", h("summary", "As recorded"), state) : state);
}

function runPanel({ owner, revision, status, reason }) {
  const reasonName = status === "waiting" ? "question" : "reason";
  return panel("Run", "as it stands now", facts({ owner, revision, [reasonName]: reason }));
}

function operationPanel({ pending, status }) {
  if (!pending) return placeholder();
  const changes = pending.patch.map((step) => `${step.op} ${step.path}`);
  const reconcile = h("code", `stillgreen run result ${pending.id} succeeded|failed --reconcile`);
  return panel(
    "Pending operation",
    ["since ", when(pending.started)],
    h("pre", `${pending.action.name} ${indented(pending.action.arguments)}`),
    changes.length > 0 && h("p.note", `If it succeeds: ${changes.join(", ")}`),
    status === "unknown" && h("p", "Look at what it did, then run ", reconcile),
  );
}
