// The actions that send, stop or leave. Each checks and acts in one call, so nothing can come between.

/**
 * Every commit begins with this.
 * @param {Fence} fence
 * @param {string} round
 * @param {string} documentId
 * @param {string} url
 */
function checkRound(fence, round, documentId, url) {
  checkFence(fence);
  if (shared.armed?.round !== round || shared.armed.token !== fence.token) throw new Refusal('CHANGED', 'the round was withdrawn');
  if (shared.id !== documentId) throw new Refusal('CHANGED', 'the page was reloaded');
  checkAddress(url);
}

/** @param {string} url */
function checkAddress(url) {
  if (location.href !== url) throw new Refusal('CHANGED', 'the tab moved to another address');
}

/**
 * Clicks Send if, and only if, the page is still just as it was when the round was recorded.
 * @param {{fence: Fence, document: string, url: string, note: CommitNote, chips: object[], tools: string[] | null, picker: string}} args
 */
api.commit = ({ fence, document: documentId, url, note, chips, tools, picker }) => {
  const send = atOneInstant(() => {
    const composer = only('composer', composers());
    checkRound(fence, note.round, documentId, url);
    const last = lastExchange();
    if (note.newChat ? last : !note.baseline || !sameTurn(last, note.baseline)) throw new Refusal('CHANGED', 'the thread has a new turn');
    if (!holdsOurDraft(composer)) throw new Refusal('DRAFT_MISMATCH', 'The draft changed after cbq had typed it.');
    if (JSON.stringify(readChips()) !== JSON.stringify(chips)) throw new Refusal('CHANGED', 'the attachments changed');
    if (toolsOn().join() !== (tools ?? []).join()) throw new Refusal('CHANGED', 'a tool was switched on or off');
    if (picker && pickerLabel() !== picker) throw new Refusal('CHANGED', 'the model changed');
    if (generating()) throw new Refusal('CHANGED', 'the app began an answer');
    const control = only('Send control', sendControls());
    if (!enabled(control)) throw new Refusal('SEND_DISABLED', 'The Send control is disabled.');
    return control;
  });
  send.scrollIntoView({ block: 'nearest' });
  checkUnblocked();
  clickToSend(send, fence, note);
};

/**
 * Every commit ends with this.
 * @param {Element} control
 * @param {Fence} fence
 * @param {CommitNote} note
 */
function clickToSend(control, fence, note) {
  noteCommit(fence, note);
  if (note.newChat) forgetStopsHere();
  noteClick(note.round);
  if (isComposer(control)) pressEnter(control);
  else click(control);
  shared.touched = false;
}

/**
 * Presses Stop if the answer being written is the one to this turn.
 * @param {{turn: TurnRef}} args
 */
fenced.stop = ({ turn }) => {
  if (!sameTurn(lastExchange(), turn)) throw new Refusal('CHANGED', 'another turn is being answered');
  // An app may offer Stop in two places.
  const stops = (site.controls.stop ?? []).map((way) => matchesOf([way])).find((found) => found.length > 0);
  click(only('Stop control', stops ?? []));
};

/**
 * Loads an address as a new document, in which route and thread cannot disagree.
 * @param {{url: string}} args
 */
fenced.load = ({ url }) => {
  if (generating()) throw new Refusal('CHANGED', 'the app began an answer');
  const withoutFragment = (/** @type {string} */ address) => address.split('#')[0];
  if (url.includes('#') && withoutFragment(url) === withoutFragment(location.href)) {
    History.prototype.replaceState.call(history, null, '', url);
    location.reload();
  } else {
    location.replace(url);
  }
};

/**
 * Opens a tab in this one's own browser context, which DevTools cannot do for a private window.
 * @param {{url: string}} args
 */
api.openTab = ({ url }) => {
  window.open(url, '_blank', 'noopener');
};
