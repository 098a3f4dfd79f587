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
// After a slow answer, the server gets this long before it is asked for the same again.
const REST_MS = 2000;
const SERVER_AWAY = "The dashboard does not answer. Start it again with `stillgreen dashboard`.";

let linkState = "connecting";
let updates = null;
// The page for which the files were last compared.
let scannedFor = null;
// Goes up whenever what the server has may have changed.
let generation = 0;
let lastOverview = {};
// This page's slow answers, by their paths.
const slowAnswers = new Map();

async function get(path, settings = {}) {
  const query = new URLSearchParams(Object.entries(settings).filter(([, value]) => value));
  const reply = await fetch(`${path}?${query}`, { headers: { authorization: `Bearer ${TOKEN}` } }).catch(() => null);
  if (!reply) throw Object.assign(new Error(SERVER_AWAY), { isServerAway: true });
  if (reply.ok) return reply.json();
  const refusal = await reply.json().catch(() => ({}));
  throw new Error(explainRefusal(reply.status, refusal));
}

// Returns what is known of a slow answer, and has the page drawn again when more is. A new `stamp` asks again.
function inBackground(path, settings, stamp) {
  const name = JSON.stringify([path, settings]);
  if (!slowAnswers.has(name)) slowAnswers.set(name, {});
  const answer = slowAnswers.get(name);
  if (answer.stamp !== stamp && !answer.isBusy) fetchInto(answer, stamp, get(path, settings));
  return { ...answer, isOutdated: answer.stamp !== stamp };
}

async function fetchInto(answer, stamp, request) {
  answer.isBusy = true;
  const outcome = await request.then((value) => ({ value, error: null })).catch((error) => ({ error }));
  Object.assign(answer, outcome, { stamp: outcome.error?.isServerAway ? null : stamp });
  redraw();
  setTimeout(() => {
    answer.isBusy = false;
    redraw();
  }, REST_MS);
}

function explainRefusal(status, { error, message }) {
  if (message != null) return message;
  if (status === 401) return "The token has changed. Open the URL that `stillgreen dashboard` printed.";
  if (status === 404) return "There is nothing at this address. It may have expired, or be in another dashboard.";
  return `The dashboard failed (${error ?? status}). Reload the page; if that does not help, start it again.`;
}

async function servedPage({ path, name, key, query }) {
  // A page that has just been opened, or come back to, has the files compared before it shows any green.
  const opened = path !== scannedFor;
  scannedFor = path;
  if (opened) slowAnswers.clear();
  if (name === "ledger") return ledgerPage(query);
  if (name === "stream") return streamView(await get(`/api/v1/streams/${key}`));
  if (["session", "run", "project"].includes(name)) return timelinePage(key, query, opened);
  if (name === "runs") return runsView(await overviewData(opened));
  const words = query.get("q")?.trim();
  const overview = await overviewData(opened);
  return overviewView(overview, words ? await get("/_page/search", { q: words }) : null);
}

// A search or a filter changes nothing on the server, so the list is not fetched again for it.
async function overviewData(opened) {
  const askedAt = generation;
  if (opened || lastOverview.generation !== askedAt) {
    lastOverview = { generation: askedAt, overview: await get("/_page/overview", { opened }) };
  }
  return lastOverview.overview;
}

async function timelinePage(key, query, opened) {
  const path = `/_page/sessions/${key}`;
  const { at, rows, messages } = Object.fromEntries(query);
  const page = await get(path, { opened, at, rows, messages });
  if (page.card.extent !== "worktree") return sessionView(page);
  return projectView(page, inBackground(`${path}/report`, {}, generation));
}

// The ledger reads whole transcripts, so it is read once for each visit and not at every event.
async function ledgerPage(query) {
  const { projects, sessions } = await overviewData(false);
  const latest = projects[sessions[0]?.project] ?? Object.values(projects)[0];
  const project = query.get("project") ?? latest?.key ?? "";
  return ledgerView(inBackground("/_page/ledger", { project }, "once"), projects, project);
}

function servedHeader({ name }) {
  // A tab is also the current one on the pages that it leads to.
  const tab = (text, target, ...pagesBelow) => {
    const isCurrent = name === target || pagesBelow.includes(name);
    return h("a", { href: `#/${target}`, "aria-current": isCurrent && "page" }, text);
  };
  const tabs = [
    tab("Overview", "", "session", "project", "stream"),
    tab("Runs", "runs", "run"),
    tab("Ledger", "ledger"),
  ];
  return [
    h("nav.tabs", { "aria-label": "Pages" }, tabs),
    h("span.link", { role: "status" }, chip(...LINK_CHIPS[linkState])),
    linkState === "lost" && h("p.warning.away", prose(SERVER_AWAY)),
  ];
}

// Listens for updates afresh. A browser allows few connections to one server, so a hidden page gives its own up.
function connect(refresh) {
  updates?.close();
  if (document.hidden) return;
  if (updates) scannedFor = null;
  const connection = new EventSource(`/api/v1/live?token=${TOKEN}`);
  updates = connection;
  const become = (state) => {
    linkState = state;
    document.body.classList.toggle("lost", state === "lost");
    refresh();
  };
  connection.onopen = () => become("live");
  connection.addEventListener("update", refresh);
  connection.onerror = () => {
    connection.close();
    become("lost");
    setTimeout(() => {
      if (connection === updates) connect(refresh);
    }, RECONNECT_MS);
  };
}

function follow(redraw) {
  const refresh = () => {
    generation += 1;
    if (!document.hidden) redraw();
  };
  document.addEventListener("visibilitychange", () => connect(refresh));
  // A commit changes a project's report, and fires no hook.
  addEventListener("focus", refresh);
  setInterval(refresh, REDRAW_MS);
  connect(refresh);
}

const source = {
  page: servedPage,
  evidence: ({ key }, id) => get(`/_page/sessions/${key}/${id}`),
  diff: ({ key, query }, failure) => get(`/_page/sessions/${key}/diff`, { of: failure, at: query.get("at") }),
  header: servedHeader,
  follow,
};
