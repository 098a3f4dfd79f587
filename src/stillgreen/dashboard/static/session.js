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
const SHOWN = { checks: 6, claims: 3, files: 8, failureLines: 6 };
// A list with fewer rows than this was not cut short by the server.
const FEWEST_ROWS_IF_CUT = 30;

function sessionView(page) {
  const { card, moment, run } = page;
  document.title = `${folderName(card.project)} · ${card.host} · stillgreen`;
  const [left, right] = run ? runColumns(page) : sessionColumns(page);
  return [
    sessionHeading(page),
    chart(page),
    h("div", moment.concerns.map(concernLine)),
    h("div.columns", h("div", left), h("div", right)),
  ];
}

function sessionColumns(page) {
  const { moment } = page;
  return [
    [checksPanel(page), blockersPanel(moment), claimsPanel(moment), activityPanel(page)],
    [planPanels(moment), filesPanel(moment), contextPanel(page), conversationPanel(page)],
  ];
}

function runColumns(page) {
  const { moment, run } = page;
  return [
    [operationPanel(run), activityPanel(page)],
    [planPanels(moment), statePanel(moment), runPanel(run)],
  ];
}

function sessionHeading(page) {
  const { card, moment } = page;
  const untitled = page.messages ? "No goal yet" : `Session ${card.short_id}`;
  const project = h("strong", { title: card.project }, folderName(card.project));
  return h(
    "div.heading",
    h("p.note", project, ` · ${card.host} · ${card.short_id}`),
    h("h1", evidenceLink(moment.goal?.event, moment.goal?.text ?? untitled)),
    h("p.chips", statusChip(page), checkChips(moment.standings), note(spending(moment))),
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
  if (since?.advance) {
    const tokensAnd = since.tokens == null ? "" : `${amount(since.tokens)} tokens and `;
    parts.push(`${tokensAnd}${duration(since.seconds)} since the last advance`);
  }
  return parts.join(" · ");
}

function concernLine({ kind, title, detail, event }) {
  return h("p.concern", chip(kind, title), h("span.brief", evidenceLink(event, prose(detail))));
}

function checksPanel({ moment: { checks, causes }, scanned }) {
  const basis = scanned ? ["files last compared at ", when(scanned, CLOCK)] : "by what the transcript shows";
  if (!checks.length) return panel("Checks", basis, empty("No test, lint, typecheck or build has run yet."));
  const list = listOf("ul.rows", (check) => checkItem(check, causes[check.event]));
  return panel("Checks", basis, firstFew(checks.toReversed(), SHOWN.checks, "older", list));
}

// `cause` is the event that made the check stale, if one did.
function checkItem(check, cause) {
  const freshness = chip(check.freshness, check.freshness === "unknown" ? "maybe stale" : check.freshness);
  const what = h(
    "div.brief",
    note(check.partial ? `½ partial ${check.kind} ` : `${check.kind} `),
    evidenceLink(check.event, h("code", check.command)),
    check.directory !== "." && note(` in ${check.directory}`),
  );
  const why = check.because && h("div.note.brief", evidenceLink(cause, prose(check.because)));
  return h("li.check", h("span.chips", chip(check.verdict), freshness), h("div", what, why));
}

function blockersPanel({ blockers }) {
  if (!blockers.length) return placeholder();
  return panel("Blockers", "failures that nothing has cleared", h("ul.rows", blockers.map(blockerItem)));
}

function blockerItem(blocker) {
  const lines = blocker.failing.length ? blocker.failing : blocker.output;
  return h(
    "li",
    evidenceLink(blocker.event, h("code", blocker.command)),
    note(` ${blocker.category}, failed ${plural(blocker.repeats, "time")}`),
    h("pre", lines.slice(0, SHOWN.failureLines).join("\n") || "No output was kept."),
  );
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

function planPanels({ plan, tasks }) {
  const done = plan.filter((step) => step.status === "completed").length;
  return h(
    "div",
    plan.length > 0 && panel("Plan", `${done} of ${plan.length} done`, planSteps(plan)),
    tasks.map((task) => panel(`Task ${task.task}`, task.owner, planSteps(task.steps))),
  );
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

// Leads back to the oldest of `rows`, if there may be more before it.
function earlierLink(rows, first) {
  if (rows.length < FEWEST_ROWS_IF_CUT) return null;
  const oldest = ordinal(rows.at(-1).event);
  return oldest > first && h("a", { href: here({ at: oldest }) }, "Earlier");
}

function conversationPanel({ messages, first }) {
  if (!messages) return panel("Conversation", "", empty("Its text is switched off."));
  const items = messages.map((row) => message({ ...row, role: row.kind }));
  const list = items.length ? h("ul.scrolls", { tabindex: 0 }, items) : empty("Nothing has been said yet.");
  return panel("Conversation", "prompts and closing messages, latest on top", list, earlierLink(messages, first));
}

function activityPanel({ rows, first, run }) {
  const title = run ? "Steps and state changes" : "Activity";
  return panel(title, "latest on top", h("ul.feed.scrolls", rows.map(activityItem)), earlierLink(rows, first));
}

function activityItem({ event, time, kind, text, outcome }) {
  const name = h("span.kind", ROW_NAMES[kind] ?? kind);
  return h("li", evidenceLink(event, when(time, CLOCK), name, h("span.what", text), outcome && chip(outcome)));
}

function statePanel(moment) {
  return panel("State", "", h("pre", indented(moment.skill_state ?? {})));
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
