// Renames each element's attributes, classes and labels as soon as it is drawn.

const seed = Number(document.getElementById("scramble")?.dataset["seed"]);

/** An editor's way of marking a paste, which is no markup of the app's. */
const clipboardMark = "data-prompt-literal-paste";
const labels = ["aria-label", "title", "placeholder", "alt"];
const idsAndWords = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Za-z]+/g;

/** All that this script has written, so that nothing is scrambled twice. @type {Set<string>} */
const written = new Set();

/** @param {string} text */
function hash(text) {
  let sum = Math.imul(seed, 0x9e3779b1);
  for (const letter of text) sum = Math.imul(sum ^ letter.charCodeAt(0), 0x85ebca6b) ^ (sum >>> 15);
  return Math.imul(sum ^ (sum >>> 13), 0xc2b2ae35) >>> 0;
}

/** A word that can be spoken. @param {string} text */
function word(text) {
  return [0, 1, 2].map((n) => `${"bdfgklmnprstvz"[hash(text + n) % 14]}${"aeiou"[hash(n + text) % 5]}`).join("");
}

/** @param {string} text @param {(text: string) => string} change */
function once(text, change) {
  if (written.has(text)) return text;
  const changed = change(text);
  written.add(changed);
  return changed;
}

/** Ids and numbers stay, since they are data. @param {string} text */
function reword(text) {
  return once(text, () => text.replace(idsAndWords, (part) => part.length === 36 ? part : word(part)));
}

/** Names as people give them, or as either of two kinds of build tool does. @param {string} name */
function className(name) {
  const digits = hash(name).toString(36).padEnd(6, "7");
  return once(name, () => [`${word(name)}-${word(digits)}`, `css-${digits}`, `_${word(name)}_${digits.slice(0, 4)}9_${hash(digits) % 90}`][seed % 3] ?? name);
}

/** Every other seed also leaves out a third of the attributes. @param {string} name */
function leftOut(name) {
  return seed % 2 === 0 && hash(`without ${name}`) % 3 === 0;
}

/** @param {Element} element @param {Attr} attribute */
function scrambleAttribute(element, { name, value }) {
  const own = name.startsWith("data-") && name !== clipboardMark && !written.has(name);
  const worded = labels.includes(name) || name === "id";
  let changed = value;
  if (own || (worded || name === "role") && leftOut(name)) {
    element.removeAttribute(name);
    if (!leftOut(name)) element.setAttribute(once(name, () => `data-${word(name)}`), reword(value));
  } else if (worded) {
    changed = reword(value);
  } else if (name === "class") {
    changed = [...new Set([...element.classList].map(className))].join(" ");
  } else if (name === "d") {
    changed = once(value, () => `M${hash(value) % 97} ${hash(value) % 89}V1Z`);
  }
  if (changed !== value) element.setAttribute(name, changed);
}

/** @param {Element} element */
function scramble(element) {
  for (const attribute of [...element.attributes]) scrambleAttribute(element, attribute);
  for (const text of element.matches("button, button *, h4") ? element.childNodes : []) {
    if (text instanceof Text && text.data !== reword(text.data)) text.data = reword(text.data);
  }
}

const observer = new MutationObserver((changes) => {
  for (const { target, addedNodes } of changes) {
    if (target instanceof Element) scramble(target);
    for (const added of addedNodes) {
      if (added instanceof Element) [added, ...added.querySelectorAll("*")].forEach(scramble);
    }
  }
  observer.takeRecords();
});
observer.observe(document.body, { subtree: true, childList: true, attributes: true });

for (const rule of [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])) {
  if (rule instanceof CSSStyleRule) rule.selectorText = rule.selectorText.replace(/\.([\w-]+)/g, (_, name) => `.${className(name)}`);
}
