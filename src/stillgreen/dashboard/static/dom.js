// Every text reaches the page as a text node, so nothing that was observed can become markup.

const SVG_TAGS = new Set(["svg", "path"]);
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (attributes?.constructor !== Object) [attributes, children] = [{}, [attributes, ...children]];
  if (classes.length) node.setAttribute("class", classes.join(" ").trim());
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...present(children).map((child) => (typeof child === "string" ? child.replace(CONTROLS, "") : child)));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

// Changes only what differs, which keeps the focus, the selection and a slider that is being dragged.
function update(node, children) {
  const wanted = present(children);
  wanted.forEach((next, at) => {
    const old = node.childNodes[at];
    if (!old) node.append(next);
    else if (old.nodeName !== next.nodeName) old.replaceWith(next);
    else if (old.nodeType === Node.TEXT_NODE) old.data === next.data || (old.data = next.data);
    else if (!old.isEqualNode(next)) {
      for (const name of old.getAttributeNames()) if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
      for (const { name, value } of next.attributes) {
        if (name === "style") old.style.cssText = next.style.cssText;
        else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      update(old, [...next.childNodes]);
    }
  });
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
}

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, name = "", key = ""] = path.split("/");
  return { path: path || "/", name, key: key.replace(/[^\w-]/g, ""), query: new URLSearchParams(query) };
}

// A link to this page, with some of its settings changed; null removes one.
function here(changes) {
  const { path, query } = route();
  for (const [name, value] of Object.entries(changes)) value == null ? query.delete(name) : query.set(name, value);
  return `#${path}${query.size ? `?${query}` : ""}`;
}

const eventId = (number) => `E${String(number).padStart(4, "0")}`;
const ordinal = (id) => Number(id.slice(1));
const whole = (count) => (count == null ? "n/a" : count.toLocaleString("en"));
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const spaced = (name) => name.replaceAll("_", " ");
const folderName = (path) => path.split(/[\\/]/).filter(Boolean).at(-1) ?? path;

function amount(count) {
  if (count == null) return "n/a";
  return count >= 999950 ? `${(count / 1e6).toFixed(2)}M` : count >= 1000 ? `${(count / 1e3).toFixed(1)}k` : `${count}`;
}

function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

function when(time, form = CALENDAR) {
  const moment = new Date(time);
  return Number.isNaN(+moment) ? h("span") : h("time", { datetime: time }, form.format(moment));
}

function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (!(seconds > -60 && seconds < 86400)) return when(time);
  return h("time", { datetime: time }, seconds < 90 ? "just now" : `${duration(seconds)} ago`);
}
