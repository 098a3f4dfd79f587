// Where a served page gets its data, and how it follows the journal.

const TOKEN = new URLSearchParams(location.search).get("token");
const LINK_CHIPS = {
  live: ["passed", "connected"],
  connecting: ["pending", "connecting"],
  lost: ["failed", "not connected"],
};
const RECONNECT_MS = 1000;
// Times such as "5 min ago" grow old though nothing happens.
const REDRAW_MS = 30000;

let linkState = "connecting";
let updates = null;
let lastLedger = {};
// The page for which the files were last compared.
let scannedFor = null;

async function get(path) {
  const reply = await fetch(path, { headers: { authorization: `Bearer ${TOKEN}` } });
  if (reply.ok) return reply.json();
  const refusal = await reply.json().catch(() => ({}));
  throw new Error(explainRefusal(reply.status, refusal));
}

function explainRefusal(status, { error, message }) {
  if (message != null) return message;
  if (status === 401) return "The token has changed. Open the URL that `stillgreen dashboard` printed.";
  return `The dashboard answered ${error ?? status}.`;
}

async function servedPage({ path, name, key, query }) {
  // A page that has just been opened, or come back to, has the files compared before it shows any green.
  const opened = path === scannedFor ? "" : "opened";
  scannedFor = path;
  if (name === "ledger") return ledgerPage(query);
  lastLedger = {};
  if (name === "session" || name === "run") {
    const at = Number(query.get("at")) || "";
    return sessionView(await get(`/_page/sessions/${key}?${opened}&at=${at}`));
  }
  if (name === "stream") return streamView(await get(`/api/v1/streams/${key}`));
  const overview = await get(`/_page/overview?${opened}`);
  return name === "runs" ? runsView(overview) : overviewView(overview);
}

// The ledger reads whole transcripts, so it is read once for each visit and not at every event.
async function ledgerPage(query) {
  const { projects, sessions } = await get("/_page/overview");
  const latest = projects[sessions[0]?.project] ?? Object.values(projects)[0];
  const project = query.get("project") ?? latest?.key ?? "";
  if (lastLedger.project !== project) {
    const ledger = await get(`/_page/ledger?${new URLSearchParams({ project })}`);
    lastLedger = { project, ledger };
  }
  return ledgerView(lastLedger.ledger, projects, project);
}

function servedHeader({ name }) {
  // A tab is also the current one on the pages that it leads to.
  const tab = (text, target, ...pagesBelow) => {
    const isCurrent = name === target || pagesBelow.includes(name);
    return h("a", { href: `#/${target}`, "aria-current": isCurrent && "page" }, text);
  };
  const tabs = [tab("Overview", "", "session", "stream"), tab("Runs", "runs", "run"), tab("Ledger", "ledger")];
  return [
    h("nav.tabs", { "aria-label": "Pages" }, tabs),
    h("span.link", { role: "status" }, chip(...LINK_CHIPS[linkState])),
  ];
}

// Listens for updates afresh. A browser allows few connections to one server, so a hidden page gives its own up.
function connect(redraw) {
  updates?.close();
  if (document.hidden) return;
  if (updates) scannedFor = null;
  const connection = new EventSource(`/api/v1/live?token=${TOKEN}`);
  updates = connection;
  const become = (state) => {
    linkState = state;
    document.body.classList.toggle("lost", state === "lost");
    redraw();
  };
  connection.onopen = () => become("live");
  connection.addEventListener("update", redraw);
  connection.onerror = () => {
    connection.close();
    become("lost");
    setTimeout(() => {
      if (connection === updates) connect(redraw);
    }, RECONNECT_MS);
  };
}

function follow(redraw) {
  document.addEventListener("visibilitychange", () => connect(redraw));
  setInterval(() => {
    if (!document.hidden) redraw();
  }, REDRAW_MS);
  connect(redraw);
}

const source = {
  page: servedPage,
  evidence: ({ key }, id) => get(`/_page/sessions/${key}/${id}`),
  header: servedHeader,
  follow,
};
