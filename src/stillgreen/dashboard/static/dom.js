// Builds and updates the page. Every text reaches it as a text node, so nothing that was observed can become markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);
// Control characters, and the marks that reorder text.
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// Makes an element, as in h("a.button", { href }, "Close"). The attributes may be left out.
// Children may be nested in arrays, and those that are absent are dropped, so `condition && child` works.
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = SVG_TAGS.has(tag) ? document.createElementNS(SVG_NAMESPACE, tag) : document.createElement(tag);
  if (classes.length) node.setAttribute("class", classes.join(" ").trim());
  if (children[0]?.constructor === Object) setAttributes(node, children.shift());
  for (const child of present(children)) {
    node.append(typeof child === "string" ? child.replace(CONTROLS, "") : child);
  }
  return node;
}

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (value === true) node.setAttribute(name, "");
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
}

// Flattens a list, and drops what is null, undefined, false or "".
function present(items) {
  return items.flat(Infinity).filter((item) => item != null && item !== false && item !== "");
}

// Gives a node new children. Only what differs is changed, which keeps the focus, the selection and a dragged slider.
function update(node, children) {
  const wanted = present(children);
  wanted.forEach((next, at) => {
    const old = node.childNodes[at];
    if (old) morph(old, next);
    else node.append(next);
  });
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
}

function morph(old, next) {
  if (old.nodeName !== next.nodeName) {
    old.replaceWith(next);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== next.data) old.data = next.data;
  } else if (!old.isEqualNode(next)) {
    copyAttributes(old, next);
    update(old, [...next.childNodes]);
  }
}

function copyAttributes(old, next) {
  for (const name of old.getAttributeNames()) {
    // A disclosure that the reader has opened stays open.
    if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    // The page's policy forbids setting a style as an attribute.
    if (name === "style") old.style.cssText = next.style.cssText;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Reads the address, which has the form #/name/key?query.
function route(hash = location.hash) {
  const [path, query] = hash.slice(1).split("?");
  const [, name = "", key = ""] = path.split("/");
  return { path: path || "/", name, key: key.replace(/[^\w-]/g, ""), query: new URLSearchParams(query) };
}

// Returns a link to this page, with some of its settings changed; null removes one.
function here(changes) {
  const { path, query } = route();
  for (const [name, value] of Object.entries(changes)) {
    if (value == null) query.delete(name);
    else query.set(name, value);
  }
  return query.size ? `#${path}?${query}` : `#${path}`;
}
