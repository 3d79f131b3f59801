// Edits the last prompt, reads a turn's versions, and branches from an answer.

function turnEditors() {
  return /** @type {HTMLElement[]} */ (onPage(site.rework.editor).filter((editor) => visible(editor) && activePage().contains(editor)));
}

/**
 * Each control is looked for only where it belongs: in the turn, its editor, the viewer or an open menu.
 * @param {string} name
 * @param {TurnRef} turn
 */
function reworkControls(name, turn) {
  /** @type {(Element | null)[]} */
  let roots = findGroup(turn)?.turns ?? [];
  if (name.startsWith('edit_')) roots = turnEditors().map((editor) => editor.closest(site.thread.turn));
  else if (name.startsWith('branch')) roots = openMenus();
  else if (name === 'previous_version') roots = all(document, site.rework.viewer);
  return roots.flatMap((root) => (root ? matchesOf(site.rework.controls?.[name], root) : [])).filter((control) => !control.closest(site.thread.answer));
}

/** The address of the conversation that the open one says it was branched from. A message cannot forge it. */
function branchedFrom() {
  const divides = new RegExp(site.rework.divider_text, 'iu');
  const link = all(activePage(), site.rework.divider).findLast((candidate) =>
    !candidate.closest(`${site.thread.answer}, ${site.thread.user}`) && divides.test(candidate.parentElement?.textContent?.trim() ?? ''));
  return link instanceof HTMLAnchorElement ? link.href : '';
}

/** @param {{turn: TurnRef}} args */
api.rework = ({ turn }) => {
  shared.signalled = false;
  const [editor] = turnEditors();
  const [viewer] = all(document, site.rework.viewer);
  const heading = viewer?.querySelector('h1, h2, h3, header')?.textContent ?? '';
  return {
    controls: Object.fromEntries(Object.keys(site.rework.controls ?? {}).map((name) => [name, reworkControls(name, turn).filter(enabled).length])),
    editing: Boolean(editor),
    draft: editor ? draftOf(editor) : '',
    viewing: Boolean(viewer),
    version: viewer ? Number(new RegExp(site.rework.version, 'iu').exec(heading)?.[1] ?? 0) : 0,
    shown: viewer?.textContent ?? '',
  };
};

/** @param {{turn: TurnRef}} args */
fenced.hover = ({ turn }) => {
  for (const element of findGroup(turn)?.turns ?? []) firePointer(element, 'pointerover', 'mouseover', 'pointermove');
};

/**
 * Presses a control that changes nothing in the conversation.
 * @param {{turn: TurnRef, name: string}} args
 */
fenced.press = ({ turn, name }) => {
  operate(only(`control page.rework.controls.${name}`, reworkControls(name, turn)));
};

/**
 * Allows one round to be committed, and puts its text, if it has any, into the turn's editor.
 * @param {{fence: Fence, round: string, text: string}} args
 */
fenced.arm = async ({ fence, round, text }) => {
  shared.armed = { round, token: fence.token, text, pastComposer: true };
  shared.touched = false;
  if (text === '') return;
  const editor = only('editor of the turn (page.rework.editor)', turnEditors());
  const insert = editor instanceof HTMLTextAreaElement ? 'value' : 'paste-literal';
  await inserters[insert]?.({ element: editor, insert }, text);
};

/**
 * Sends the edit, or makes the branch, if the page is still just as it was when the round was recorded.
 * @param {{fence: Fence, document: string, url: string, note: CommitNote, turn: TurnRef, name: string}} args
 */
api.commitRework = ({ fence, document: documentId, url, note, turn, name }) => {
  checkRound(fence, note.round, documentId, url);
  if (generating()) throw new Refusal('CHANGED', 'the app began an answer');
  const control = only(`control page.rework.controls.${name}`, reworkControls(name, turn));
  if (name === 'edit_send') {
    const editor = only('editor of the turn (page.rework.editor)', turnEditors());
    if (!groups().next().value?.turns.some((/** @type {Element} */ part) => part.contains(editor))) throw new Refusal('CHANGED', 'the thread has a new turn');
    if (!holdsOurDraft({ element: editor, insert: 'paste-literal' })) throw new Refusal('EDIT_EDITOR_MISMATCH', 'Nothing was sent: the editor did not hold the edited prompt.');
    checkUnblocked();
  } else if (!reworkControls('more', turn).some(menuOf)) {
    throw new Refusal('CHANGED', 'the open menu is not that of the answer');
  }
  if (!enabled(control)) throw new Refusal('SEND_DISABLED', 'The control is disabled.');
  clickToSend(control, fence, note);
};
