// What the dialog shows: one event after the call that it answers, or the diff of a failure.

const DIFF_LINES = { "+": "added", "-": "removed", "@": "hunk" };

// `events` is an Error if they could not be fetched.
function evidenceView(id, events) {
  const header = h(
    "header",
    h("h2", { id: "evidence-title" }, `Evidence ${id}`),
    h("a.button", { href: here({ event: null, at: ordinal(id) }) }, "State as of this"),
    h("a.button", { href: here({ event: null }), autofocus: true }, "Close"),
  );
  return [header, events instanceof Error ? empty(prose(events.message)) : events.map(eventSection)];
}

// `changes` is an Error if they could not be fetched.
function diffView(failure, changes) {
  const header = h(
    "header",
    h("h2", { id: "evidence-title" }, "Diff since it passed"),
    h("a.button", { href: here({ diff: null }), autofocus: true }, "Close"),
  );
  if (changes instanceof Error) return [header, empty(prose(changes.message))];
  const lines = changes.diff.replace(/\n$/, "").split("\n").map(diffLine);
  const leftOut = changes.left_out.join(", ");
  return [
    header,
    h(
      "section",
      h("h3", h("code", failure)),
      changes.diff && h("pre.diff", lines),
      changes.is_cut && empty(prose("The diff is cut short here. `stillgreen why --diff` prints all of it.")),
      leftOut && empty(`The diff leaves out ${leftOut}, whose content was not kept.`),
    ),
  ];
}

function diffLine(line) {
  if (/^(---|\+\+\+) (a\/|b\/|\/dev\/null)/.test(line)) return h("span.file", line);
  return h(`span.${DIFF_LINES[line[0]] ?? "same"}`, line);
}

function eventSection(event) {
  const effects = [...(event.effects ?? []), ...(event.changes ?? [])];
  const runs = effects.filter((effect) => effect.verdict);
  const changes = effects.filter((effect) => effect.path);
  const files = [...(event.paths ?? []), ...changes.map(({ path, how }) => `${path} (${how ?? "edited"})`)];
  const fileItems = files.map((file) => h("li", h("code", file)));
  const texts = [event.text, event.output, event.reason].filter((text) => typeof text === "string" && text);
  return h(
    "section",
    eventHeading(event),
    runs.map(runLine),
    event.command && h("pre", `$ ${event.command}`),
    fileItems.length > 0 && h("ul.files", fileItems),
    texts.map((text) => h("pre", text)),
    event.steps && planSteps(event.steps),
    event.patch && h("pre", event.patch.map(patchLine).join("\n")),
    h("details", h("summary", "As recorded"), h("pre", indented(event))),
  );
}

function eventHeading(event) {
  const exit = event.exit_code != null && ` · exit ${event.exit_code}`;
  return h("h3", event.tool ?? spaced(event.type), note(` ${event.id} · `, when(event.timestamp), exit));
}

function runLine(run) {
  return h("p", chip(run.verdict), " ", h("code", run.command), " ", note(prose(run.why ?? "")));
}

function patchLine({ op, path, value }) {
  return `${op} ${path} ${JSON.stringify(value) ?? ""}`;
}
