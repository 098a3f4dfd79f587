// The panels of checks and failures.

const SHOWN_CHECKS = 6;
const SHOWN_FAILURES = 3;
const SHOWN_CHANGES = 5;
const ORIGINS = {
  new: ["failed", "new"],
  "pre-existing": ["known", "pre-existing"],
  flaky: ["changed", "flaky"],
  unknown: ["uncertain", "origin unknown"],
};
// For each outcome of a test in one run, its chip's word and its meaning.
const OUTCOMES = {
  failed: ["failed", "failed"],
  passed: ["passed", "passed"],
  not_failed: ["passed", "did not fail"],
  skipped: ["skipped", "was skipped"],
  not_run: ["skipped", "was not run"],
};

// Failures lead, and are never folded away. Runs that a later one took in always are.
function checksPanel(page) {
  const { checks, causes } = page.moment;
  const basis = basisOfChecks(page);
  if (!checks.length) return panel("Checks", basis, empty("No test, lint, typecheck or build has run yet."));
  const standing = checks.toReversed().filter((check) => !check.superseded);
  const failed = standing.filter((check) => check.verdict === "failed");
  const others = standing.filter((check) => check.verdict !== "failed").sort((a, b) => a.partial - b.partial);
  const superseded = checks.toReversed().filter((check) => check.superseded);
  const shown = Math.max(failed.length, Math.min(standing.length, SHOWN_CHECKS));
  const list = listOf("ul.rows", (check) => checkItem(check, causes[check.event]));
  return panel("Checks", basis, firstFew([...failed, ...others, ...superseded], shown, "older or superseded", list));
}

function basisOfChecks({ card, scanned, at, last }) {
  if (!scanned) return "by what the transcript shows";
  if (card.extent === "own" || at < last) return "as they stood then";
  return ["files last compared at ", when(scanned, CLOCK)];
}

// `cause` is the event that made the check stale, if one did.
function checkItem(check, cause) {
  const freshness = chip(check.freshness, check.freshness === "unknown" ? "maybe stale" : check.freshness);
  const counts = check.counts && countsOf(check.counts);
  const what = h(
    "div.brief",
    note(check.partial ? `partial ${check.kind} ` : `${check.kind} `),
    evidenceLink(check.event, h("code", check.command)),
    check.directory !== "." && note(` in ${check.directory}`),
    counts && note(` · ${counts}`),
  );
  const because = check.only_cosmetic ? `${check.because}, in comments or layout only` : check.because;
  const why = because && h("div.note.brief", evidenceLink(cause, prose(because)));
  const verdict = check.ran ? chip(check.verdict) : chip("skipped", "not run");
  return h("li.check", h("span.chips", verdict, freshness), h("div", what, why));
}

function countsOf(counts) {
  const outcomes = ["failed", "passed", "skipped"].filter((outcome) => counts[outcome] > 0);
  return outcomes.map((outcome) => `${whole(counts[outcome])} ${outcome}`).join(", ");
}

function failuresPanel({ card, moment: { failures, failure_count: count, tally } }) {
  if (!failures.length) return placeholder();
  const list = listOf("ul.rows", (failure) => failureItem(failure, card.session));
  const cut = count > failures.length && empty(prose(`\`stillgreen why\` lists all ${whole(count)}.`));
  return panel("Failures", tally, firstFew(failures, SHOWN_FAILURES, "more", list), cut);
}

function failureItem(failure, session) {
  const name = evidenceLink(failure.event, h("code", failure.test));
  const output = failure.output.join("\n") || failure.message;
  const changes = failure.changes.map((change, at) => changeItem(change, failure.edits[at], session));
  const commandItem = (command) => h("li", h("code", command), note(" ran, and may have changed more"));
  const since = [...changes, ...failure.commands.map(commandItem)];
  const toDiff = failure.has_diff && h("a.button", { href: here({ diff: failure.test }) }, "Diff since it passed");
  return h(
    "li.failure",
    h("p", chip(...ORIGINS[failure.origin]), " ", failure.dismissed && [chip("known", "dismissed"), " "], name),
    output && h("pre", output),
    h("p.note", originOf(failure), since.length > 0 && " Since then:"),
    since.length > 0 && firstFew(since, SHOWN_CHANGES, "more", (items) => h("ul.files", items)),
    h("p.actions", runHistory(failure.runs), toDiff),
  );
}

function originOf({ origin, last_passed: lastPass, evidence, new_test: isNewTest }) {
  const cited = (run) => [evidenceLink(run.event, h("code", run.command)), ", ", ago(run.timestamp), "."];
  if (origin === "flaky") return ["It passed on the same files in ", cited(lastPass)];
  const before = origin === "pre-existing" && evidence && ["It failed without this work in ", cited(evidence), " "];
  if (!lastPass) return [before, "No pass of it is on record."];
  return [before, isNewTest ? "It was not among the tests of " : "It last passed in ", cited(lastPass)];
}

function changeItem({ path, how, by }, edit, session) {
  const authors = [...new Set(by.map((author) => authorOf(author, session)))].join(", ");
  return h("li", evidenceLink(edit, h("code", path)), " ", note(prose(`${how} ${authors}`)));
}

function authorOf({ means, session: theirs, command }, session) {
  if (means === "outside") return "outside any agent's call";
  if (command) return `by \`${command}\``;
  return !theirs || theirs === session ? "by this session" : `by a ${theirs.split(":")[0]} session`;
}

function runHistory(runs) {
  const links = runs.map(({ event, command, outcome }) => {
    const [word, meaning] = OUTCOMES[outcome];
    const title = `It ${meaning} in ${command}`;
    return h("a", { href: here({ event }), title, "aria-label": title }, chip(word, ""));
  });
  return h("span.chips.history", note("History"), links);
}
