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

// Returns the latest of the "rows" or the "messages" up to an event.
function listedUpTo(name, at) {
  return data[name]?.filter((row) => ordinal(row.event) <= at).slice(0, data.shown[name]);
}

async function sharedPage({ query }) {
  const { page } = data;
  const at = Number(query.get("at"));
  const isInThePast = at >= 1 && at < page.last;
  if (!isInThePast) return sessionView(page);
  return sessionView({
    ...page,
    at,
    time: data.events[at - 1].timestamp,
    moment: momentAt(at),
    rows: listedUpTo("rows", at),
    messages: listedUpTo("messages", at),
  });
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
