// Where a page that is a single file gets its data. The state as of an event is the sum of the patches up to it.

const data = JSON.parse(document.getElementById("data").textContent);

function momentAt(at) {
  const moment = {};
  for (const step of data.patches.slice(0, at).flat()) applyStep(moment, step);
  return moment;
}

// Applies one step of a JSON Patch: "add", "replace" or "remove".
function applyStep(root, { op, path, value }) {
  const keys = path.split("/").slice(1).map(unescapeKey);
  const key = keys.pop();
  const parent = keys.reduce((container, each) => container[each], root);
  const copy = structuredClone(value);
  if (Array.isArray(parent)) {
    if (op === "remove") parent.splice(Number(key), 1);
    else parent.splice(Number(key), op === "add" ? 0 : 1, copy);
  } else if (op === "remove") {
    delete parent[key];
  } else {
    // An assignment would not do: a key may be a file's name, such as "__proto__".
    Object.defineProperty(parent, key, { value: copy, enumerable: true, configurable: true, writable: true });
  }
}

function unescapeKey(key) {
  return key.replaceAll("~1", "/").replaceAll("~0", "~");
}

// Returns the latest of the "rows" or the "messages" up to an event, and whether there are more.
function listedUpTo(name, at, query) {
  const most = Number(query.get(name)) || data.shown[name];
  const all = data[name]?.filter((row) => ordinal(row.event) <= at);
  return [all?.slice(0, most), all?.length > most];
}

async function sharedPage({ query }) {
  const { page } = data;
  const asked = Number(query.get("at"));
  const at = asked >= 1 && asked < page.last ? asked : page.last;
  const past = at < page.last && { at, time: data.events[at - 1].timestamp, moment: momentAt(at) };
  const [rows, moreRows] = listedUpTo("rows", at, query);
  const [messages, moreMessages] = listedUpTo("messages", at, query);
  return sessionView({ ...page, ...past, rows, messages, more: { rows: moreRows, messages: moreMessages } });
}

async function sharedEvidence(_, id) {
  const ids = present([data.calls[id], id]);
  return present(ids.map((each) => data.events[ordinal(each) - 1]));
}

const source = {
  page: sharedPage,
  evidence: sharedEvidence,
  header: () => h("span.link.note", "a recorded session"),
  follow() {},
};
