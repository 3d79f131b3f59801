// Replaces the draft. Editors differ in what they keep of a text, so there are several ways.

/** An editor's work on each paste grows with its draft, so a text of more pieces is better written at once. */
const MOST_PIECES = 16;

/** @param {string} text */
function escapeHTML(text) {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}

/** @param {string} text */
function linesMarkup(text) {
  return escapeHTML(text).replaceAll('\n', '<br>');
}

/** @param {HTMLElement} composer */
async function emptyEditor(composer) {
  composer.focus();
  getSelection()?.selectAllChildren(composer);
  // An editor with a model of its own must learn of the selection before the next event.
  document.dispatchEvent(new Event('selectionchange'));
  if (draftOf(composer) === '' && withoutPills(composer) === composer) return;
  const deletion = new InputEvent('beforeinput', { inputType: 'deleteContentBackward', bubbles: true, cancelable: true });
  if (composer.dispatchEvent(deletion)) document.execCommand('delete');
  await editorCatchesUp();
}

/** Lets the editor's mutation observer, and the redrawing that this queues, run. */
async function editorCatchesUp() {
  for (let turn = 0; turn < 3; turn++) await Promise.resolve();
}

/**
 * Cuts a text into pieces that the app does not turn into attachments. Where it can, it cuts inside a word,
 * since editors trim the ends of a paste.
 * @param {string} text
 */
function* piecesOf(text) {
  const limit = site.attachments.paste_limit || Infinity;
  for (let from = 0, to; from < text.length; from = to) {
    const longest = text.slice(from, from + limit + 1);
    to = from + Math.min(longest.length, limit);
    if (to < text.length) to = from + (/^[^]*\S(?=\S)/u.exec(longest)?.[0].length ?? limit);
    yield text.slice(from, to);
  }
}

/**
 * Pastes a text over the draft. ProseMirror keeps blank lines, tabs and leading spaces only in a paste that
 * looks like its own copy.
 * @param {HTMLElement} composer
 * @param {string} text
 * @param {(piece: string) => string} [markup] What goes in the paste's paragraph. Without it the paste is plain text.
 */
async function paste(composer, text, markup) {
  await emptyEditor(composer);
  const chips = chipElements().length;
  for (const piece of piecesOf(text)) {
    const clipboardData = new DataTransfer();
    if (markup) clipboardData.setData('text/html', `<p data-pm-slice="1 1 []">${markup(piece)}</p>`);
    clipboardData.setData('text/plain', piece);
    const ignored = composer.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    await editorCatchesUp();
    if (ignored || chipElements().length > chips) return;
  }
}

/** @type {Record<string, (composer: Composer, text: string) => void | Promise<void>>} */
const inserters = {
  'paste-literal': ({ element }, text) => paste(element, text, (piece) => `<span ${site.literal_mark}>${linesMarkup(piece)}</span>`),
  'paste-paragraphs': ({ element }, text) => paste(element, text, (piece) => escapeHTML(piece).replaceAll('\n', '</p><p>')),
  'paste-text': ({ element }, text) => paste(element, text),

  // Puts the text in the editor's own markup, as the browser does with what a person types.
  async markup({ element, insert }, text) {
    await emptyEditor(element);
    const lines = text.split('\n');
    // ProseMirror may take a second paragraph alone for a press of Enter, which sends.
    const plain = lines.length > 2 ? lines.map(escapeHTML) : [linesMarkup(text)];
    // It also drops a br that is the last node of its parent.
    const paragraphs = insert === 'paste-literal' ? [`<span ${site.literal_mark}>${linesMarkup(text)}<!----></span>`] : plain;
    const propped = paragraphs.map((inner) => (inner === '' || inner.endsWith('<br>') ? `${inner}<br>` : inner));
    element.innerHTML = `<p>${propped.join('</p><p>')}</p>`;
    element.dispatchEvent(new InputEvent('input', { bubbles: true, inputType: 'insertFromPaste' }));
  },

  // The prototype's setter goes past the one with which a framework tracks the value.
  value({ element }, text) {
    element.focus();
    Reflect.set(Object.getPrototypeOf(element), 'value', text, element);
    element.dispatchEvent(new InputEvent('input', { bubbles: true, inputType: 'insertText' }));
  },
};

/**
 * The ways to try, best first.
 * @param {Composer} composer
 * @param {string} text
 * @param {string} worked The way that worked last.
 */
function waysToType({ element, insert }, text, worked) {
  if (hasValue(element)) return ['value'];
  if (text === '') return ['paste-text'];
  const huge = text.length > MOST_PIECES * (site.attachments.paste_limit || Infinity);
  const ways = [huge ? 'markup' : '', worked, insert, 'paste-text', 'paste-paragraphs', 'markup'];
  return [...new Set(ways)].filter((way) => way !== '' && way !== 'value');
}

/**
 * Replaces the draft, which must still be the one that cbq saw, and arms the round for its commit. `tried`
 * counts the ways that the round has tried already.
 * @param {{fence: Fence, round: string, text: string, replaces: string, worked?: string, tried?: number}} args
 */
fenced.type = async ({ fence, round, text, replaces, worked = '', tried = 0 }) => {
  const composer = only('composer', atOneInstant(composers));
  if (draftOf(composer.element) !== replaces) throw new Refusal('CHANGED', 'the draft changed');
  if (tried > 0 && (shared.armed?.round !== round || shared.armed.submitted)) throw new Refusal('CHANGED', 'the draft was sent or withdrawn');
  composer.element.scrollIntoView({ block: 'nearest' });
  checkUnblocked();
  const ways = waysToType(composer, text, worked);
  const way = ways[tried] ?? '';
  shared.armed = text === '' ? null : { round, token: fence.token, text };
  await inserters[way]?.(composer, text);
  // A way that was chosen for the text's length says nothing about the editor.
  const telling = way === 'markup' && tried === 0 ? worked : way;
  return { way: telling, last: tried >= ways.length - 1, fallback: !['', 'value', composer.insert].includes(telling) };
};
