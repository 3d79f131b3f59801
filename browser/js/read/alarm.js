// Finds what says "error" in an app whose failures nobody has described: the names and colours that pages give them,
// notices that come during a round, and stock phrases. Each finding has a mark, which the profile may list as usual.

/** @typedef {{mark: string, words: string, instead?: boolean}} Alarm instead means that it surely stands in the answer's place. */
/** @typedef {{mark: string, element: Element, grave?: boolean, sure?: boolean}} Sign */
/** @typedef {Sign & {node: Node}} Finding A text or an icon, with a sign that covers it. */
/** @typedef {Map<Node, {text: string | null, opaque: boolean}>} Standing What was found before a prompt was sent. */

const GRAVE = /\b(err|errors?|errored|fail|failed|failure|exception|danger|destructive|negative|critical|invalid|red)\b/;
const NOTICE = /\b(alert|alertdialog|toast|snackbar|notification|warn|warning)\b/;
const CALM = /\b(info|success|positive)\b/;
const TELLING = new RegExp([GRAVE, NOTICE, CALM].map(({ source }) => source.replaceAll('\\b', '')).join('|'), 'i');
const NAMING_ATTRIBUTE = /^(data-)?([\w-]+-)?(test-?id|role|type|kind|variant|status|state|severity|level|slot|color)$/;

/** What is marked for other reasons: controls, and what a model's Markdown can become. */
const NO_ALARM = `script, style, button, [role=button], a, nav, h1[id], h2[id], h3[id], h4[id], h5[id], h6[id], [class*=katex], mjx-container,
  [class*=mermaid], :is([class*=callout i], [class*=admonition], [class*=markdown-alert]):not([role=alert])`;
/** What may be marked as a whole, though its parts are the model's own. */
const QUOTED = 'pre, code, table, blockquote, svg, math, .cm-editor, .monaco-editor';

const STOCK_PHRASE = new RegExp(String.raw`^\P{L}*((oops|sorry)\P{L}+)?(((api|connection|network|request|(internal )?server|unexpected) )?(error|exception)( \d+| code)?:|`
  + String.raw`(an (\w+ )?error (has )?occurred|something went wrong|(I encountered|there was) an error|(connection|request) (failed|lost)|failed to fetch)([:.!]|$| while (processing|generating)))`, 'iu');
const WORDING = 'wording';

/**
 * The names that a page's code has given an element, of those that may tell something.
 * @param {Element} element
 */
function tellingNames(element) {
  const names = TELLING.test(element.localName) ? [element.localName] : [];
  for (const { name, value } of element.attributes) {
    if (!TELLING.test(name) && !TELLING.test(value)) continue;
    // A class such as hover:text-red holds only in some state.
    if (name === 'class') names.push(...value.split(/\s+/).filter((word) => !/[:[]|^lang(uage)?-/.test(word)).map((word) => `.${word}`));
    else if (name === 'id' || NAMING_ATTRIBUTE.test(name)) names.push(`[${name}=${value}]`);
    else if (/^(data-|aria-invalid)/.test(name) && !/^(false|null|0)$/.test(value)) names.push(`[${name}]`);
  }
  return names.map((name) => ({ name, words: name.replace(/([a-z])([A-Z])|_/g, '$1 $2').toLowerCase() }));
}

/**
 * @param {Element} element
 * @param {string} name
 */
function markOf(element, name) {
  const [first = ''] = element.classList;
  return `${element.localName}${/^\D+$/.test(first) && `.${first}` !== name ? `.${first}` : ''}${name.replace(/\d+/g, '')}`;
}

/** @param {Element} element Whether it is a line of red text, and not a red word in another. */
function isRedLine(element) {
  const [red = 0, green = 0, blue = 0] = /^rgba?\((\d+), (\d+), (\d+)/.exec(getComputedStyle(element).color)?.slice(1).map(Number) ?? [];
  return red > 110 && Math.max(green, blue) < red * 0.55 && Math.abs(green - blue) < 60
    && (element.matches('div, p') || element.textContent?.trim() === element.parentElement?.textContent?.trim());
}

/** @param {Element} element Whether it lies in a dialog or a status line, apart from the thread. */
function isAnnounced(element) {
  const announcer = element.closest('[role=status], [role=dialog], dialog, [aria-live]');
  return announcer !== null && !announcer.closest(site.thread.turn) && !announcer.querySelector(site.thread.turn);
}

/**
 * Lists all that is shown in an element and looks like an error.
 * @param {Element} root
 * @param {string[]} usual
 * @param {(element: Element) => boolean} skipped
 */
function findingsIn(root, usual, skipped) {
  /** @type {Finding[]} */
  const findings = [];
  /** @type {(node: Node, holder: Element, signs: Sign[], calm: boolean) => void} */
  const note = (node, holder, signs, calm) => {
    const left = signs.filter(({ mark, grave }) => (grave ?? !calm) && !usual.includes(mark));
    if (left.length > 0 && visible(holder)) findings.push(...left.map((sign) => ({ ...sign, node })));
  };
  /** @type {(element: Element, above: Sign[], calmAbove: boolean) => void} */
  const visit = (element, above, calmAbove) => {
    if (element.matches(NO_ALARM) || skipped(element)) return;
    const names = tellingNames(element);
    const own = names.filter(({ words }) => GRAVE.test(words) || NOTICE.test(words)).map(({ name, words }) =>
      ({ mark: markOf(element, name), element, grave: GRAVE.test(words) || undefined, sure: GRAVE.test(words) || name === '[role=alert]' }));
    const signs = [...above, ...own];
    const calm = signs.length > 0 && (calmAbove || names.some(({ words }) => CALM.test(words)));
    if (element.matches('svg, img, i:empty, [aria-invalid=true]')) note(element, element, own.map((sign) => ({ ...sign, sure: false })), calm);
    if (element.matches(QUOTED)) return /\p{L}/u.test(element.textContent ?? '') ? note(element, element, signs, calm) : undefined;
    if (element.matches('textarea, [contenteditable]')) return undefined;
    for (let node = element.firstChild; node; node = node.nextSibling) {
      if (node instanceof Element) visit(node, signs, calm);
      if (!(node instanceof Text && /\p{L}/u.test(node.data))) continue;
      const worded = STOCK_PHRASE.test(node.data) || (/\b(error|failed)\b/i.test(node.data) && isAnnounced(element));
      const looks = [...isRedLine(element) ? [markOf(element, ':red')] : [], ...worded ? [WORDING] : []];
      note(node, element, [...signs, ...looks.map((mark) => ({ mark, element, grave: true }))], calm);
    }
    return undefined;
  };
  visit(root, [], false);
  return findings;
}

/** @param {Node} node */
function appearanceOf(node) {
  return { text: node.textContent, opaque: Boolean(node.parentElement?.checkVisibility({ opacityProperty: true })) };
}

/**
 * @param {Finding[]} findings
 * @returns {Standing}
 */
function standingOf(findings) {
  return new Map(findings.map(({ node }) => [node, appearanceOf(node)]));
}

/**
 * Leaves out the findings that have stood all along. One that has gone is new if it comes back.
 * @param {Standing} standing
 * @param {Finding[]} findings
 */
function newSince(standing, findings) {
  const present = standingOf(findings);
  for (const [node, was] of standing) {
    const now = present.get(node);
    if (now?.text !== was.text || (now.opaque && !was.opaque)) standing.delete(node);
  }
  return findings.filter(({ node }) => !standing.has(node));
}

/** Begins a round: what the page shows by now says nothing of its answer. */
function expectAlarms() {
  if (!site.alarms.watch) return;
  const findings = findingsIn(document.body, site.alarms.usual ?? [], (element) => element.matches(site.thread.turn));
  shared.alarms = { before: lastExchange(), standing: standingOf(findings) };
}

/**
 * An app may give its error as the answer's last line. One that the line before leads up to is a quotation.
 * @param {Element[]} bodies
 * @returns {Alarm | undefined}
 */
function closingAlarm(bodies) {
  const lines = bodies.flatMap((body) => (body instanceof HTMLElement ? body.innerText : '').split('\n')).map((line) => line.trim()).filter(Boolean);
  const words = lines.at(-1) ?? '';
  const quoted = () => lines.at(-2)?.endsWith(':') || bodies.some((body) => all(body, `${QUOTED}, li`).some((part) => part.textContent?.includes(words)));
  return words.length <= SHORT && STOCK_PHRASE.test(words) && !quoted() && !site.alarms.usual?.includes(WORDING) ? { mark: WORDING, words } : undefined;
}

/**
 * What speaks against an exchange's answer. A notice beside the thread counts for the rest of its round, since it may go by itself.
 * @param {Group} group
 * @param {Element[]} bodies
 * @param {boolean} newest
 * @returns {Alarm | undefined}
 */
function alarmOf(group, bodies, newest) {
  if (!site.alarms.watch) return undefined;
  const { turns, user } = group;
  const inTurns = (/** @type {Node} */ node) => turns.some((turn) => turn.contains(node));
  const skipped = (/** @type {Element} */ element) => element === user || (element.matches(site.thread.turn) && !inTurns(element));
  const findings = (newest ? [document.body] : turns).flatMap((root) => findingsIn(root, site.alarms.usual ?? [], skipped))
    // An answer may speak of errors, and a title or a screen reader's notice may repeat it.
    .filter(({ mark, node }) => mark !== WORDING || ![user, ...bodies].some((said) => said?.textContent?.includes(node.textContent?.trim().slice(0, 20) ?? '')));
  const alarm = (/** @type {Finding} */ { mark, element }) => ({ mark, words: gist(element) || gist(element.parentElement ?? element) });

  const round = newest && !sameTurn(shared.alarms?.before, refOf(group)) ? shared.alarms : undefined;
  const [notice] = round ? newSince(round.standing, findings.filter(({ node }) => !inTurns(node))) : [];
  if (round && notice) round.raised ??= alarm(notice);

  const inside = findings.filter(({ node }) => inTurns(node));
  const instead = inside.find(({ element, sure }) => sure && !element.contains(user ?? null)
    && bodies.every((body) => element.contains(body) || gist(body) === gist(element)));
  if (instead) return { ...alarm(instead), instead: true };
  return inside[0] ? alarm(inside[0]) : round?.raised ?? closingAlarm(bodies);
}
