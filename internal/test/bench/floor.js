/**
 * A round with no queue and no checks. Without a prompt it only waits until a newly loaded page is drawn.
 * @param {string} prompt
 */
async function floor(prompt) { // eslint-disable-line no-unused-vars -- the benchmarks call it
  /** @param {() => unknown} holds @returns {Promise<void>} */
  const until = (holds) => new Promise((resolve) => {
    const look = () => {
      if (!holds()) return;
      observer.disconnect();
      resolve();
    };
    const observer = new MutationObserver(look);
    observer.observe(document, { subtree: true, childList: true, attributes: true });
    look();
  });
  const composer = () => /** @type {HTMLElement | null} */ (document.querySelector("form [role=textbox]"));
  const last = () => document.getElementsByClassName("turns")[0]?.lastElementChild;
  const answered = () => last()?.querySelector("button[aria-label=Copy]");
  if (!prompt) {
    await until(() => composer() && (location.pathname === "/" || answered()));
    return "";
  }

  const before = last();
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", prompt);
  composer()?.focus();
  composer()?.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  const send = () => /** @type {HTMLElement | null} */ (document.querySelector("form button[type=submit]:enabled"));
  await until(send);
  send()?.click();
  await until(() => last() !== before && answered());
  return last()?.querySelector(".prose")?.textContent;
}
