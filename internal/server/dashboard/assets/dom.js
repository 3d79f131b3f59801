/** @import { Child } from "./types" */

const drawn = new Set(["svg", "path", "rect", "line", "title"]);
const handlers = /** @type {const} */ (["onclick", "oninput", "onsubmit"]);

/**
 * Makes an element. A string among its children is always text.
 * @param {string} tag a name, perhaps with classes: "p.muted"
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} attributes a function is a handler
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = /** @type {HTMLElement} */ (drawn.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name));
  if (classes.length > 0) element.setAttribute("class", classes.join(" "));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [key]: value });
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? "" : String(value));
  }
  element.append(...flatten(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {WeakMap<Node, string>} */
const versions = new WeakMap();
/** @type {(() => unknown)[]} */
let unfilled = [];

/**
 * An element whose content is made once it is in the page, and which draw leaves alone until its version changes.
 * @param {string} tag @param {string} version @param {(element: HTMLElement) => unknown} fill
 */
export function sealed(tag, version, fill) {
  const element = h(tag, { "data-key": tag });
  versions.set(element, version);
  unfilled.push(() => element.isConnected && fill(element));
  return element;
}

/**
 * Gives an element new children, keeping the nodes that are still wanted: a redraw must not take away the
 * focus, a selection, or a button that is being pressed.
 * @param {Element} element @param {Child} children @param {Element} [kept] stays in its place, marked as gone, if it is not wanted
 */
export function draw(element, children, kept) {
  patch(element, h("div", {}, children), kept);
  const fills = unfilled;
  unfilled = [];
  for (const fill of fills) fill();
}

/** @param {Node} node */
const identity = (node) => (node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}` : node.nodeName);

/** @param {Element} shown @param {Element} wanted @param {Element} [kept] */
function patch(shown, wanted, kept) {
  const before = [...shown.childNodes];
  const spare = Map.groupBy(before, identity);
  const nodes = [...wanted.childNodes].map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node, kept) : node;
  });
  if (kept?.parentNode === shown && !nodes.includes(kept)) {
    kept.classList.add("gone");
    nodes.splice(before.indexOf(kept), 0, kept);
  }
  const staying = new Set(nodes);
  for (const old of before) if (!staying.has(old)) old.remove();
  let place = shown.firstChild;
  for (const node of nodes) {
    if (node === place) place = node.nextSibling;
    else shown.insertBefore(node, place);
  }
}

/** @param {ChildNode} old @param {ChildNode} node @param {Element} [kept] */
function update(old, node, kept) {
  if (old instanceof Text) return setText(old, node.nodeValue ?? "");
  if (versions.has(node)) return versions.get(old) === versions.get(node) ? old : node;
  const [was, now] = /** @type {HTMLInputElement[]} */ ([old, node]);
  for (const name of new Set([...was.getAttributeNames(), ...now.getAttributeNames()])) {
    const value = now.getAttribute(name);
    if (name === "open" || value === was.getAttribute(name)) continue; // the reader opens and closes things
    if (value === null) was.removeAttribute(name);
    else was.setAttribute(name, value);
  }
  for (const name of handlers) Object.assign(was, { [name]: now[name] });
  const { value } = now;
  patch(was, now, kept);
  if (was.matches("input, select") && was !== document.activeElement) was.value = value;
  return was;
}

/** Changes only what differs, so that a selection in the rest stays. @param {Text} node @param {string} text */
export function setText(node, text) {
  const { data } = node;
  let same = text.startsWith(data) ? data.length : 0;
  while (same < data.length && data[same] === text[same]) same++;
  if (data !== text) node.replaceData(same, data.length, text.slice(same));
  return node;
}
