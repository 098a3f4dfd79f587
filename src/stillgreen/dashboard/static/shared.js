// Where a page that is a single file gets its data. The state as of an event is the sum of the patches up to it.

const data = JSON.parse(document.getElementById("data").textContent);

function momentAt(at) {
  const moment = {};
  for (const { op, path, value } of data.patches.slice(0, at).flat()) {
    const keys = path.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = keys.pop(), target = keys.reduce((parent, key) => parent[key], moment);
    const values = op === "remove" ? [] : [structuredClone(value)];
    if (Array.isArray(target)) target.splice(Number(last), op === "add" ? 0 : 1, ...values);
    else if (values.length) Object.defineProperty(target, last, { value: values[0], enumerable: true, configurable: true, writable: true });
    else delete target[last];
  }
  return moment;
}

const source = {
  async page({ query }) {
    const { page } = data, at = Number(query.get("at"));
    if (!(at >= 1 && at < page.last)) return sessionView(page);
    const before = (name) => data[name]?.filter((row) => ordinal(row.event) <= at).slice(0, data.shown[name]);
    return sessionView({ ...page, at, time: data.events[at - 1].timestamp, moment: momentAt(at), rows: before("rows"), messages: before("messages") });
  },
  evidence: async (_, id) => present([data.calls[id], id].map((name) => name && data.events[ordinal(name) - 1])),
  header: () => h("span.link.note", "a recorded session"),
  follow() {},
};
