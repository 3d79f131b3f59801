// Reads and replaces the draft.

/** @typedef {{element: HTMLElement, insert: string}} Composer */

const LITERAL = 'data-prompt-literal-paste';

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

/** @param {HTMLElement} composer */
function draftOf(composer) {
  if (composer instanceof HTMLTextAreaElement) return composer.value;
  const blocks = composer.querySelector(':scope > p, :scope > div') ? [...composer.childNodes] : [composer];
  return blocks.map(blockText).join('\n');
}

/**
 * Whether the app, if Send were clicked now, would send exactly the armed round's text.
 * @param {Composer | undefined} composer
 */
function holdsOurDraft(composer) {
  if (composer && draftBecameChip(composer.element)) return true;
  if (!composer || draftOf(composer.element) !== shared.armed?.text) return false;
  const literal = outermost(all(composer.element, `[${LITERAL}]`)).map((span) => span.textContent).join('');
  return composer.insert !== 'paste-literal' || literal === composer.element.textContent;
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
      endsInBreak = node instanceof HTMLBRElement && !node.matches(`[${LITERAL}] > :not(.ProseMirror-trailingBreak)`);
    }
  }
  // A block's last br only props its line open, unless it is a part of literal text.
  return (endsInBreak ? parts.slice(0, -1) : parts).join('');
}

/** @param {string} text */
function escapeHTML(text) {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}

/** @param {HTMLElement} composer */
function selectDraft(composer) {
  composer.focus();
  getSelection()?.selectAllChildren(composer);
  // An editor with a model of its own must learn of the selection before the next event.
  document.dispatchEvent(new Event('selectionchange'));
}

/** @param {HTMLElement} composer */
function emptyEditor(composer) {
  selectDraft(composer);
  if (draftOf(composer) !== '') document.execCommand('delete');
}

/**
 * Pastes paragraphs over the draft. ProseMirror keeps blank lines, tabs and leading spaces only in a paste
 * that looks like its own copy.
 * @param {HTMLElement} composer
 * @param {string} text
 * @param {string[]} paragraphs The same text as markup.
 */
async function paste(composer, text, paragraphs) {
  emptyEditor(composer);
  if (text === '') return;
  await Promise.resolve(); // lets the editor's mutation observer take in the deletion
  const clipboardData = new DataTransfer();
  clipboardData.setData('text/html', `<p data-pm-slice="1 1 []">${paragraphs.join('</p><p>')}</p>`);
  clipboardData.setData('text/plain', text);
  composer.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
}

/** @type {Record<string, (composer: HTMLElement, text: string) => void | Promise<void>>} */
const inserters = {
  'paste-paragraphs': (composer, text) => paste(composer, text, escapeHTML(text).split('\n')),

  // An editor that serialises Markdown escapes all text that is not marked as literal. Only a paste keeps
  // the mark: ProseMirror takes one inserted line for typing.
  'paste-literal': (composer, text) => paste(composer, text, [`<span ${LITERAL}>${escapeHTML(text).replaceAll('\n', '<br>')}</span>`]),

  // The prototype's setter goes past the one with which a framework tracks the value.
  value(composer, text) {
    composer.focus();
    Reflect.set(HTMLTextAreaElement.prototype, 'value', text, composer);
    composer.dispatchEvent(new InputEvent('input', { bubbles: true, inputType: 'insertText' }));
  },
};

/**
 * Replaces the draft, which must still be the one that cbq saw, and arms the round for its commit.
 * @param {{fence: Fence, round: string, text: string, replaces: string}} args
 */
api.type = async ({ fence, round, text, replaces }) => {
  checkFence(fence);
  const { element, insert } = only('composer', composers());
  if (draftOf(element) !== replaces) throw new Refusal('CHANGED', 'the draft changed');
  element.scrollIntoView({ block: 'nearest' });
  checkUnblocked();
  shared.armed = text === '' ? null : { round, token: fence.token, text, chips: chipElements().length };
  await inserters[insert]?.(element, text);
};
