// Reads the draft.

/** @typedef {{element: HTMLElement, insert: string}} Composer */

/** What one or another of the common writers of Markdown escapes. */
const MARKDOWN_SIGN = /[\\`*_~[\]<|]|&(?=[#\w])|^[ \t#>+=-]|[ \t]$|[.)](?<=^\d+.)/m;

/** @returns {Composer[]} */
function composers() {
  /** @type {Map<Element, Composer>} */
  const found = new Map();
  for (const { css, insert } of Object.values(site.composers)) {
    for (const element of onPage(css)) {
      if (element instanceof HTMLElement && visible(element)) found.set(element, { element, insert });
    }
  }
  return [...found.values()];
}

/** Send shares its place, and sometimes its markup, with Stop and the voice controls. */
function sendControls() {
  const others = [...matchesOf(site.controls.stop), ...matchesOf(site.controls.voice)];
  return matchesOf(site.controls.send).filter((control) => !others.includes(control));
}

/** @param {Element} control */
function enabled(control) {
  return !control.matches(':disabled, [aria-disabled=true]');
}

/** @param {Element} element @returns {element is HTMLTextAreaElement | HTMLInputElement} */
function hasValue(element) {
  return element instanceof HTMLTextAreaElement || element instanceof HTMLInputElement;
}

/** @param {HTMLElement} composer */
function draftOf(composer) {
  if (hasValue(composer)) return composer.value;
  const bare = withoutPills(composer);
  const blocks = bare.querySelector(':scope > p, :scope > div') ? [...bare.childNodes] : [bare];
  return besidePills(composer, blocks.map(blockText).join('\n'));
}

/**
 * Whether the app, if Send were clicked now, would send exactly the armed round's text.
 * @param {Composer | undefined} composer
 */
function holdsOurDraft(composer) {
  const text = shared.armed?.text;
  return composer !== undefined && text !== undefined && draftOf(composer.element) === besidePills(composer.element, text) && firstEscaped(composer, text) < 0;
}

/**
 * An editor that writes Markdown escapes all text that is not marked as literal.
 * @param {Composer} composer
 * @param {string} draft What it holds.
 * @returns {number} The first place in the draft that it may send otherwise than it shows it, or -1.
 */
function firstEscaped({ element, insert }, draft) {
  if (insert !== 'paste-literal' || hasValue(element)) return -1;
  const bare = withoutPills(element);
  const literal = outermost(all(bare, `[${site.literal_mark}]`)).map((span) => span.textContent).join('');
  return besidePills(element, literal) === besidePills(element, bare.textContent) ? -1 : draft.search(MARKDOWN_SIGN);
}

/** @param {Node} block */
function blockText(block) {
  if (block instanceof Text) return block.data;
  const parts = [];
  let endsInBreak = false;
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node instanceof HTMLBRElement || (node instanceof Text && node.data)) {
      parts.push(node instanceof Text ? node.data : '\n');
      endsInBreak = node instanceof HTMLBRElement && !node.matches(`[${site.literal_mark}] > :not(.ProseMirror-trailingBreak)`);
    }
  }
  // A block's last br only props its line open, unless it is a part of literal text.
  return (endsInBreak ? parts.slice(0, -1) : parts).join('');
}

/** @type {[RegExp, string][]} */
const CHARACTER_KINDS = [
  [/^$/, 'nothing more'], [/^\n/, 'a line break'], [/^\t/, 'a tab'], [/^ /, 'a space'], [/^\s/, 'a special space'],
  [/^\p{L}/u, 'a letter'], [/^\p{N}/u, 'a digit'], [/^[\p{Cc}\p{Cf}]/u, 'an invisible character'], [/^\p{P}/u, 'a punctuation mark'],
];

/**
 * Says where a draft first differs from the armed round's text, and quotes neither.
 * @param {Composer} composer
 * @param {string} text
 */
function describeMismatch(composer, text) {
  const draft = draftOf(composer.element);
  let at = draft === text ? firstEscaped(composer, text) : 0;
  while (draft !== text && draft.codePointAt(at) === text.codePointAt(at)) at++;
  const lines = text.slice(0, at).split('\n');
  const [wanted, held] = [text, draft].map((one) => CHARACTER_KINDS.find(([kind]) => kind.test(one.slice(at, at + 2)))?.[1] ?? 'a symbol');
  const place = `at line ${lines.length}, column ${[...lines.at(-1) ?? ''].length + 1} the prompt has ${wanted}`;
  return draft === text
    ? `${place} that the editor may escape as Markdown, since it does not keep the mark of literal text (page.composers, insert)`
    : `${place}, and the composer has ${held === wanted ? 'another' : held}`;
}
