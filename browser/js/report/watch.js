// Copies the page at each change and at each of a person's gestures, for cbq site learn. It only reads.

/** How many changes after a gesture are copied one by one. Stop may show for no more than a frame. */
const EAGER_FRAMES = 30;
/** How long, in milliseconds, the watch outlives the last call for its frames. */
const WATCH_LAPSE = 90000;
const LONGEST_VALUE = 300;
/** The wave that a button shows for a moment after a click, which says nothing of the app's state. */
const RIPPLE = ':is(button, [role=button]) [class*=ripple i]:not(:has(svg, img, i))';

/**
 * @typedef {object} Watch
 * @property {object[]} frames Those that have not been fetched.
 * @property {WeakMap<Node, number>} ids
 * @property {number} nextId
 * @property {number} eager
 * @property {boolean} [blanks] Whether texts that are only white space are copied too.
 * @property {boolean} changed Since the last frame.
 * @property {string} url Of the last frame.
 * @property {number} fetchedAt
 * @property {Standing} standing What looked like an error at the latest gesture.
 * @property {MutationObserver} observer
 * @property {AbortController} listeners
 */

/** @type {Watch | undefined} */
let watch;

/**
 * Starts to watch, and returns the frames since the last call.
 * @param {{blanks: boolean}} args
 */
api.watch = ({ blanks }) => {
  watch ??= startWatch();
  watch.blanks = blanks;
  watch.fetchedAt = Date.now();
  if (watch.changed || watch.url !== location.href) takeFrame(watch);
  return watch.frames.splice(0);
};

api.unwatch = () => {
  watch?.observer.disconnect();
  watch?.listeners.abort();
  watch = undefined;
};

/** @returns {Watch} */
function startWatch() {
  const changed = () => {
    w.changed = true;
    if (w.eager-- > 0) takeFrame(w);
  };
  /** @type {Watch} */
  const w = {
    frames: [], ids: new WeakMap(), nextId: Math.floor(Math.random() * 2 ** 24) * 2 ** 24, eager: 0, changed: true, url: '',
    fetchedAt: Date.now(), standing: new Map(), observer: new MutationObserver(changed), listeners: new AbortController(),
  };
  w.observer.observe(document, EVERY_CHANGE);
  const options = { capture: true, signal: w.listeners.signal };
  /** @param {Event} event */
  const gesture = (event) => {
    if (event instanceof KeyboardEvent && (event.key !== 'Enter' || event.isComposing)) return;
    const chord = event instanceof KeyboardEvent && (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    takeFrame(w, event instanceof KeyboardEvent ? (chord ? 'chord' : 'enter') : 'click', event.composedPath()[0]);
    w.eager = EAGER_FRAMES;
    tellOfChange();
  };
  for (const type of ['pointerdown', 'click', 'keydown']) window.addEventListener(type, gesture, options);
  window.addEventListener('input', () => { w.changed = true; }, options);
  // A new chat may have an address for no longer than its server takes to name it.
  /** @type {{navigation?: EventTarget}} */ (window).navigation?.addEventListener('currententrychange', () => takeFrame(w), options);
  return w;
}

/** Which of the profile's fields match each element. A faulty selector matches nothing. */
function knownParts() {
  /** @type {Map<Element, string[]>} */
  const parts = new Map();
  /** @type {(field: string, find: () => Element[]) => void} */
  const note = (field, find) => void probe(field, () => find().map((element) => parts.set(element, [...parts.get(element) ?? [], field])));
  note('page.composers', () => composers().map(({ element }) => element));
  for (const [name, control] of Object.entries(site.controls)) note(`page.controls.${name}`, () => matchesOf(control));
  for (const [table, rules] of Object.entries({ 'page': { chats: site.chats }, 'page.thread': site.thread, 'markdown': markup })) {
    for (const [name, css] of Object.entries(rules)) {
      if (typeof css === 'string') note(`${table}.${name}`, () => all(document, css));
    }
  }
  return parts;
}

/** @param {Element} element @returns {string | undefined} What it holds, if a prompt could be typed in it. */
function typedIn(element) {
  if (hasValue(element)) return /^text/.test(element.type) ? element.value : undefined;
  return element instanceof HTMLElement && element.isContentEditable && !element.parentElement?.isContentEditable ? draftOf(element) : undefined;
}

/**
 * @param {Watch} w
 * @param {string} [gesture]
 * @param {EventTarget} [target]
 */
function takeFrame(w, gesture, target) {
  if (Date.now() - w.fetchedAt > WATCH_LAPSE) return void api.unwatch?.(null);
  const known = knownParts();
  /** @type {object[]} */
  const nodes = [];
  /** @type {(node: Node, parent: number, above: {hidden: boolean, unseen: boolean}) => void} */
  const copy = (node, parent, above) => {
    if (!w.ids.has(node)) w.ids.set(node, w.nextId++);
    const id = w.ids.get(node);
    if (node instanceof Text && (w.blanks || node.data.trim())) nodes.push({ id, parent, text: node.data, ...above });
    if (!(node instanceof Element) || /^(script|style|template|noscript)$/.test(node.localName)) return;
    if (node.matches(RIPPLE) && !node.textContent?.trim()) return;
    const style = getComputedStyle(node);
    const hidden = style.display === 'contents' ? above.hidden : !visible(node);
    const unseen = above.unseen || hidden || (style.position === 'absolute' && style.overflow !== 'visible' && node.clientWidth <= 1);
    const draft = typedIn(node);
    const at = nodes.push({
      id, parent, hidden, unseen, draft, tag: node.localName, known: known.get(node),
      attrs: Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value.slice(0, LONGEST_VALUE)])),
      target: node === target || undefined,
      pointer: style.cursor === 'pointer' || undefined,
      code: (/^pre/.test(style.whiteSpace) && /mono/i.test(style.fontFamily)) || undefined,
      shadowed: node.getRootNode() !== document || undefined,
    }) - 1;
    if (node.shadowRoot) w.observer.observe(node.shadowRoot, EVERY_CHANGE);
    if (node instanceof HTMLTextAreaElement) return;
    for (const child of [...node.shadowRoot?.childNodes ?? [], ...node.childNodes]) copy(child, at, { hidden, unseen });
  };
  if (document.body) copy(document.body, -1, { hidden: false, unseen: false });
  const findings = document.body ? findingsIn(document.body, [], () => false).filter(({ mark }) => mark !== WORDING) : [];
  Object.assign(w, { changed: false, url: location.href }, gesture && { standing: standingOf(findings) });
  w.frames.push({ url: w.url, gesture, nodes, alarms: [...new Set(newSince(w.standing, findings).map(({ mark }) => mark))] });
  return undefined;
}
