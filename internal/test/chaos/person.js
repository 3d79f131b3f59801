/**
 * Does one thing in the stand-in's page that a person might, and reports whether it could.
 * @param {"reload" | "navigate" | "type" | "send"} act
 * @param {string} words
 */
async function person(act, words) { // eslint-disable-line no-unused-vars -- the test calls it
  const find = (/** @type {string} */ css) => /** @type {HTMLElement | null} */ (document.querySelector(css));
  if (act === "reload") {
    setTimeout(() => location.reload());
    return true;
  }
  if (act === "navigate") {
    const links = /** @type {HTMLAnchorElement[]} */ ([...document.querySelectorAll('a[href^="/c/"]')]);
    const other = links.slice(1).find((link) => link.pathname !== location.pathname) ?? find('a[href="/"]');
    other?.click();
    return Boolean(other);
  }
  // Nobody can send during an answer, so the person cuts in the instant that it ends.
  while (act === "send" && find('form button[aria-label^="Stop"]')) {
    await new Promise((changed) => new MutationObserver((_, observer) => changed(observer.disconnect())).observe(document, { subtree: true, childList: true }));
  }
  const editor = find(".ProseMirror");
  if (!editor) return false;
  editor.focus();
  getSelection()?.selectAllChildren(editor);
  document.execCommand("insertText", false, words);
  await Promise.resolve();
  const send = find("form button[type=submit]:enabled");
  if (act === "send") {
    send?.click();
    // The act ends when the page has drawn it, so that what it causes is not laid to the next fault.
    await new Promise((drawn) => {
      requestAnimationFrame(() => requestAnimationFrame(drawn));
      setTimeout(drawn, 1500); // a hidden tab has no frames
    });
  }
  return act === "type" || Boolean(send);
}
