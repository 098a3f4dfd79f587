// Where a served page gets its data, and how it follows the journal.

const TOKEN = new URLSearchParams(location.search).get("token");
const LINK_WORDS = { live: ["passed", "connected"], connecting: ["pending", "connecting"], lost: ["failed", "not connected"] };
let link = "connecting", events = null, lastLedger = {}, scannedFor = null;

async function get(path) {
  const reply = await fetch(path, { headers: { authorization: `Bearer ${TOKEN}` } });
  if (reply.ok) return reply.json();
  const { error, message } = await reply.json().catch(() => ({}));
  throw new Error(message ?? (reply.status === 401 ? "The token has changed. Open the URL that `stillgreen dashboard` printed." : `The dashboard answered ${error ?? reply.status}.`));
}

// The ledger reads whole transcripts, so it is read once for each visit and not at every event.
async function ledgerPage(query) {
  const { projects, sessions } = await get("/_page/overview");
  const project = query.get("project") ?? (projects[sessions[0]?.project] ?? Object.values(projects)[0])?.key ?? "";
  if (lastLedger.project !== project) lastLedger = { project, found: await get(`/_page/ledger?${new URLSearchParams({ project })}`) };
  return ledgerView(lastLedger.found, projects, project);
}

const source = {
  async page({ path, name, key, query }) {
    // A page that has just been opened, or come back to, has the files compared before it shows any green.
    const opened = path === scannedFor ? "" : "opened";
    scannedFor = path;
    if (name === "ledger") return ledgerPage(query);
    lastLedger = {};
    if (name === "session" || name === "run") return sessionView(await get(`/_page/sessions/${key}?${opened}&at=${Number(query.get("at")) || ""}`));
    if (name === "stream") return streamView(await get(`/api/v1/streams/${key}`));
    return (name === "runs" ? runsView : overviewView)(await get(`/_page/overview?${opened}`));
  },
  evidence: ({ key }, id) => get(`/_page/sessions/${key}/${id}`),
  header({ name }) {
    const tab = (text, target, ...also) => h("a", { href: `#/${target}`, "aria-current": [target, ...also].includes(name) && "page" }, text);
    return [h("nav.tabs", { "aria-label": "Pages" }, tab("Overview", "", "session", "stream"), tab("Runs", "runs", "run"), tab("Ledger", "ledger")),
      h("span.link", { role: "status" }, chip(...LINK_WORDS[link]))];
  },
  // A browser allows few connections to one server, so a hidden page gives its own up.
  follow(redraw) {
    const connect = () => {
      events?.close();
      if (document.hidden) return;
      if (events) scannedFor = null;
      const own = (events = new EventSource(`/api/v1/live?token=${TOKEN}`));
      const become = (state) => {
        link = state;
        document.body.classList.toggle("lost", state === "lost");
        redraw();
      };
      own.onopen = () => become("live");
      own.addEventListener("update", redraw);
      own.onerror = () => {
        own.close();
        become("lost");
        setTimeout(() => own === events && connect(), 1000);
      };
    };
    document.addEventListener("visibilitychange", connect);
    setInterval(() => document.hidden || redraw(), 30000);
    connect();
  },
};
