/** @import { Child } from "./types" */

/**
 * Makes an element. A string among its children is always text.
 * @param {string} tag a name, perhaps with classes: "p.muted"
 * @param {Record<string, string | boolean | undefined | ((event: MouseEvent) => void)>} attributes a function is the click handler
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.onclick = value;
    else if (value === true) element.setAttribute(key, "");
    else if (typeof value === "string") element.setAttribute(key, value);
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

/**
 * Gives an element new children, keeping the nodes that are still wanted: a redraw must not take away the
 * focus, a selection, or a button that is being pressed.
 * @param {Element} element @param {Child[]} children
 */
export function draw(element, ...children) {
  patch(element, h("div", {}, children));
}

/** @param {Node} node */
const identity = (node) => (node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key ?? ""}` : node.nodeName);

/** @param {Element} shown @param {Element} wanted */
function patch(shown, wanted) {
  const spare = [...shown.childNodes];
  const nodes = [...wanted.childNodes].map((node) => {
    const at = spare.findIndex((old) => identity(old) === identity(node));
    return at < 0 ? node : update(spare.splice(at, 1)[0], node);
  });
  for (const old of spare) old.remove();
  let place = shown.firstChild;
  for (const node of nodes) {
    if (node === place) place = node.nextSibling;
    else shown.insertBefore(node, place);
  }
}

/** @param {ChildNode} old @param {ChildNode} node */
function update(old, node) {
  if (!(old instanceof HTMLElement && node instanceof HTMLElement)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the reader opens and closes things
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = node.onclick;
  patch(old, node);
  return old;
}
