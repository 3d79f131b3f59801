// The files of the folders beside this one run in the page as one function, after this file: read/ takes a snapshot,
// send/ types and commits, work/ works the other controls, and report/ describes the page to a person. Each adds its entry
// points to `api` or `fenced`, which only cbq's own DevTools session can reach. None may wait on a frame or a
// timer in a hidden tab, which gets about one a second.

/** @typedef {typeof import('./testdata/rules.json')} Rules The shape of a profile, as a test of package site keeps it. */
/** @typedef {Rules['page']['controls']['any'] | null} Control Ways to find one control. */
/** @typedef {Rules['page']['blockers']['any']} BlockerKind */
/** @typedef {Rules['markdown']} MarkupRules */
/** @typedef {Rules['page'] & {controls: Record<string, Control>, rework: {controls: Record<string, Control>}}} Site */

/**
 * @typedef {object} Shared What every cbq session, of whichever process, knows about this document.
 * @property {string} id
 * @property {boolean} signalled Whether cbq has been told of a change since it last looked.
 * @property {Fence | null} fence
 * @property {{round: string, token: number, text: string, pastComposer?: boolean, submitted?: boolean} | null} armed The one round
 *   that may be committed. pastComposer means that it does not go through the composer, and submitted that a person has sent
 *   something else from there.
 * @property {string} clickedRound The latest round whose draft was sent.
 * @property {boolean} touched Whether a person has acted on the page since then.
 * @property {AbortController | null} listeners
 * @property {{turn: TurnRef, stuck: boolean}} [stale] The turn that the page shows otherwise than its server ended it.
 *   stuck means that it has claimed ever since to be writing it.
 * @property {Map<Element | undefined, string>} [outlived] The banners of limits that are over, and what they said.
 * @property {{before?: TurnRef, standing: Standing, raised?: Alarm}} [alarms] Of the latest round, which came after the turn before.
 * @property {{channel: BroadcastChannel, heardAt: number, toldAt: number}} [looks]
 */

/** @type {Record<string, (args: any) => unknown>} */
const api = {};

/** The entry points that run only under their caller's fence. @type {typeof api} */
const fenced = {};

/** @type {Site} */
let site;

/** The profile's markdown table. @type {MarkupRules} */
let markup;

/** @type {Shared} */
let shared;

/** An action that the page did not allow. Nothing was clicked. */
class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {{page: Site, markdown: MarkupRules}} rules */
api.setUp = (rules) => {
  ({ page: site, markdown: markup } = rules);
  if (!onSite()) return;
  const home = /** @type {Record<symbol, Shared | undefined>} */ (/** @type {unknown} */ (window));
  shared = home[Symbol.for('cbq')] ??= observeDocument();
};

/**
 * Runs an entry point, and turns a refusal into a value.
 * @param {{name: string, args: {fence: Fence | null}}} call
 */
api.run = async ({ name, args }) => {
  try {
    if (name !== 'snapshot' && !onSite()) throw new Refusal('CHANGED', 'the tab has left the site');
    if (fenced[name]) checkFence(args.fence);
    return { value: await (fenced[name] ?? api[name])?.(args) };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: { code: error.code, message: error.message } };
    throw error;
  }
};

function onSite() {
  return location.origin === site.origin;
}

function tellOfChange() {
  /** @type {{cbqChanged?: (payload: string) => void}} */ (window).cbqChanged?.('');
}

const EVERY_CHANGE = { subtree: true, childList: true, attributes: true, characterData: true };

/** @returns {Shared} */
function observeDocument() {
  const state = {
    id: crypto.getRandomValues(new Uint32Array(4)).join('-'),
    signalled: false, fence: null, armed: null, clickedRound: '', touched: false, listeners: null,
  };
  const signal = () => {
    if (state.signalled) return;
    state.signalled = true;
    tellOfChange();
  };
  new MutationObserver(signal).observe(document, EVERY_CHANGE);
  document.addEventListener('input', signal, true);
  document.addEventListener('readystatechange', signal);
  return state;
}

/** @type {Map<unknown, any> | undefined} What the present reading has found already. */
let remembered;

/**
 * Runs a reading that changes nothing in the page, and so need look for nothing twice.
 * @template T
 * @param {() => T} read
 */
function atOneInstant(read) {
  remembered = new Map();
  try {
    return read();
  } finally {
    remembered = undefined;
  }
}

/**
 * @template T
 * @param {unknown} key
 * @param {() => T} find
 * @returns {T}
 */
function once(key, find) {
  if (!remembered) return find();
  if (!remembered.has(key)) remembered.set(key, find());
  return remembered.get(key);
}

/**
 * A profile may leave a selector empty; it then matches nothing.
 * @param {ParentNode} root
 * @param {string | undefined} css
 */
function all(root, css) {
  return css ? [...root.querySelectorAll(css)] : [];
}

/**
 * @param {Element} root
 * @param {string} css
 */
function allWithSelf(root, css) {
  return css && root.matches(css) ? [root, ...all(root, css)] : all(root, css);
}

/**
 * Drops each element that lies inside another of the list, which is in document order.
 * @param {Element[]} elements
 */
function outermost(elements) {
  /** @type {Element[]} */
  const kept = [];
  for (const element of elements) {
    if (!kept.at(-1)?.contains(element)) kept.push(element);
  }
  return kept;
}

/** The part of the document that shows the present route. Earlier pages may stay mounted beside it. */
function activePage() {
  return onPage(site.active)[0] ?? document;
}

/** @param {Element} element */
function visible(element) {
  return element.checkVisibility({ visibilityProperty: true }) && !element.closest('[hidden]');
}

/** @param {Element} element */
function labelOf(element) {
  return (element.getAttribute('aria-label') ?? element.textContent ?? '').trim();
}

/**
 * A profile may leave a pattern empty; it then matches nothing.
 * @param {string} pattern
 * @param {string} text
 */
function says(pattern, text) {
  return pattern !== '' && new RegExp(pattern, 'iu').test(text);
}

/**
 * Every visible element that is this control.
 * @param {Control | undefined} control
 * @param {ParentNode} [root] By default the page without its older turns.
 */
function matchesOf(control, root) {
  const found = (control ?? []).flatMap(({ css, label }) =>
    (root ? all(root, css) : onPage(css)).filter((element) => !label || says(label, labelOf(element))));
  return [...new Set(found)].filter(visible);
}

/**
 * @template T
 * @param {string} name
 * @param {T[]} matches
 * @returns {T}
 */
function only(name, matches) {
  const [match] = matches;
  if (match === undefined) throw new Refusal('CONTROL_MISSING', `The page has no ${name}.`);
  if (matches.length > 1) throw new Refusal('CONTROL_AMBIGUOUS', `The ${name} matches ${matches.length} elements, and cbq will not guess.`);
  return match;
}

/**
 * A short fingerprint, to tell whether two texts are the same. It need not resist forgery.
 * @param {string} text
 */
function fingerprint(text) {
  let low = 0x811c9dc5;
  let high = text.length;
  for (let i = 0; i < text.length; i++) {
    low = Math.imul(low ^ text.charCodeAt(i), 0x01000193);
    high = Math.imul(high ^ (low >>> 13), 0x2c1b3c6d) + i;
  }
  return `${(high >>> 0).toString(36)}-${(low >>> 0).toString(36)}`;
}

/**
 * The start of an element's text, on one line.
 * @param {Element} element
 */
function gist(element) {
  const text = element instanceof HTMLElement ? element.innerText : element.textContent;
  return (text ?? '').replace(/\s+/g, ' ').trim().slice(0, 300);
}

/** @param {Element} control */
function click(control) {
  /** @type {HTMLElement} */ (control).click();
}

/**
 * What scrolls an element, if there is enough of it for that.
 * @param {Element | null | undefined} element
 */
function scrollerOf(element) {
  let box = element?.parentElement;
  while (box && !(box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY))) box = box.parentElement;
  return box ?? undefined;
}
