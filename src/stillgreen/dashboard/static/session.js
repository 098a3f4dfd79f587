// One session, or one run of a skill, as of the slider's event.

const ROW_NAMES = {
  user_prompt: "prompt", agent_end: "reply", file_change: "changed", state_patch: "state", other: "tool", delegate: "subagent",
  session_resume: "start", session_end: "end", context_compiled: "context", context_injected: "injected",
};
const MARKS = { match: "arrived intact", mismatch: "did not arrive intact", not_observed: "not observed yet" };

function sessionView(page) {
  const { card, moment, run } = page;
  const total = moment.tokens.input == null ? null : Object.values(moment.tokens).reduce((sum, count) => sum + count, 0);
  const title = moment.goal?.text ?? (page.messages ? "No goal yet" : `Session ${card.short_id}`);
  const status = run && page.at === page.last ? run.status : moment.status;
  document.title = `${folderName(card.project)} · ${card.host} · stillgreen`;
  return [
    h("div.heading",
      h("p.note", h("strong", { title: card.project }, folderName(card.project)), ` · ${card.host} · ${card.short_id}`),
      h("h1", evidenceLink(moment.goal?.event, title)),
      h("p.chips", runChip(status, Boolean(run)), checkChips(moment.standings), h("span.note", spending(moment, total)))),
    chart(page),
    h("div", moment.concerns.map((concern) => h("p.concern", chip(concern.kind, concern.title), h("span.brief", evidenceLink(concern.event, prose(concern.detail)))))),
    h("div.columns",
      h("div", run ? operation(run) : [checksPanel(page), blockersPanel(moment), claimsPanel(moment)], activity(page)),
      h("div", planPanel(moment), !run && [filesPanel(moment), contextPanel(page), conversation(page)], run && [statePanel(moment), runPanel(run)])),
  ];
}

const runChip = (status, isRun) => (isRun && status === "unknown" ? chip("uncertain", "outcome unknown") : chip(status));

function spending({ since_advance: since, compactions }, total) {
  const spent = since && [since.tokens != null && `${amount(since.tokens)} tokens`, duration(since.seconds)].filter(Boolean).join(" and ");
  return [total != null && `${amount(total)} tokens`, compactions > 0 && plural(compactions, "compaction"), since?.advance && `${spent} since the last advance`]
    .filter(Boolean).join(" · ");
}

function checksPanel({ moment, scanned }) {
  const { causes } = moment;
  const item = (check) => h("li.check",
    h("span.chips", chip(check.verdict), chip(check.freshness, check.freshness === "unknown" ? "maybe stale" : check.freshness)),
    h("div", h("div.brief", h("span.note", `${check.partial ? "½ partial " : ""}${check.kind} `), evidenceLink(check.event, h("code", check.command)), check.directory !== "." && h("span.note", ` in ${check.directory}`)),
      check.because && h("div.note.brief", evidenceLink(causes[check.event], prose(check.because)))));
  return panel("Checks", scanned ? ["files last compared at ", when(scanned, CLOCK)] : "by what the transcript shows",
    moment.checks.length ? some(moment.checks.toReversed(), 6, "older", (checks) => h("ul.rows", checks.map(item))) : empty("No test, lint, typecheck or build has run yet."));
}

function blockersPanel({ blockers }) {
  const item = (blocker) => h("li", evidenceLink(blocker.event, h("code", blocker.command)),
    h("span.note", ` ${blocker.category}, failed ${plural(blocker.repeats, "time")}`),
    h("pre", (blocker.failing.length ? blocker.failing : blocker.output).slice(0, 6).join("\n") || "No output was kept."));
  return blockers.length ? panel("Blockers", "failures that nothing has cleared", h("ul.rows", blockers.map(item))) : h("div");
}

function claimsPanel({ claims }) {
  const item = (claim) => h("li.check", h("span.chips", chip(claim.status)),
    h("div", evidenceLink(claim.event, claim.text ? `“${claim.text}”` : `About ${claim.kind}`), h("div.note", evidenceLink(claim.evidence, prose(claim.why)))));
  return claims.length ? panel("Claims", "judged when they were made", some(claims.toReversed(), 3, "earlier", (each) => h("ul.rows", each.map(item)))) : h("div");
}

const steps = (plan) => h("ul.rows.steps", plan.map((step) => h("li", chip(step.status || "pending"), h("span", step.text || step.id))));

function planPanel({ plan, tasks }) {
  const done = plan.filter((step) => step.status === "completed").length;
  return h("div", plan.length > 0 && panel("Plan", `${done} of ${plan.length} done`, steps(plan)),
    tasks.map((task) => panel(`Task ${task.task}`, task.owner, steps(task.steps))));
}

function filesPanel({ changed_files: changed }) {
  const files = Object.entries(changed);
  const list = (each) => h("ul.files", each.map(([name, event]) => h("li", evidenceLink(event, h("code", name)))));
  return panel("Changed files", files.length ? whole(files.length) : "", files.length ? some(files, 8, "more", list) : empty("Nothing has been changed."));
}

function contextPanel({ moment: { context }, drifted }) {
  if (!context) return h("div");
  const { failure, digest, sources = [], id } = context.compiled;
  const proof = ([agent, { certification, boundary }]) =>
    h("p", chip(certification, MARKS[certification]), h("span.note", agent && ` subagent ${agent.slice(-8)}`, boundary && ` at ${boundary}`));
  return panel("Initial context", evidenceLink(id, digest ? digest.slice(0, 12) : "details"), failure && h("p", chip("failed"), " ", failure),
    Object.entries(context.proofs).map(proof),
    h("ul.files", sources.map((source) => h("li", h("code", source.path), h("span.note", ` about ${amount(source.tokens)} tokens `), drifted.includes(source.path) && chip("changed", "changed on disk")))));
}

function earlier(rows, first) {
  const oldest = rows.length >= 30 ? ordinal(rows.at(-1).event) : first;
  return oldest > first && h("a", { href: here({ at: oldest }) }, "Earlier");
}

function conversation({ messages, first }) {
  if (!messages) return panel("Conversation", "", empty("Its text is switched off."));
  return panel("Conversation", "prompts and closing messages, latest on top",
    messages.length ? h("ul.scrolls", { tabindex: 0 }, messages.map((row) => message(row.kind, row.time, row.text, row.event))) : empty("Nothing has been said yet."),
    earlier(messages, first));
}

function activity({ rows, first, run }) {
  const item = (row) => h("li", evidenceLink(row.event, when(row.time, CLOCK), h("span.kind", ROW_NAMES[row.kind] ?? row.kind),
    h("span.what", row.text), row.outcome && chip(row.outcome)));
  return panel(run ? "Steps and state changes" : "Activity", "latest on top", h("ul.feed.scrolls", rows.map(item)), earlier(rows, first));
}

const statePanel = (moment) => panel("State", "", h("pre", JSON.stringify(moment.skill_state ?? {}, null, 2)));
const runPanel = (run) => panel("Run", "as it stands now", facts({ owner: run.owner, revision: run.revision, [run.status === "waiting" ? "question" : "reason"]: run.reason }));

function operation({ pending, status }) {
  if (!pending) return h("div");
  return panel("Pending operation", ["since ", when(pending.started)], h("pre", `${pending.action.name} ${JSON.stringify(pending.action.arguments, null, 2)}`),
    pending.patch.length > 0 && h("p.note", `If it succeeds: ${pending.patch.map((step) => `${step.op} ${step.path}`).join(", ")}`),
    status === "unknown" && h("p", "Look at what it did, then run ", h("code", `stillgreen run result ${pending.id} succeeded|failed --reconcile`)));
}
