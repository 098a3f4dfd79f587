// The list of runs, and the streams from other programs.

function runsView({ runs }) {
  if (!runs.length) {
    return welcome(
      "No runs yet",
      "Runs of skills, and tasks, appear here. Start one with `stillgreen skill run` or `stillgreen task start`.",
    );
  }
  const rows = runs.map((run) => {
    const name = h("a.plain", { href: pageHref(run) }, h("div", run.goal), note(run.id));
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
