// Sends on a page that has no button for it. Such a profile names the composer as its Send control.

/** @param {Element} control */
function isComposer(control) {
  return composers().some(({ element }) => element === control);
}

/**
 * Fires what the browser fires for the key. Older pages know it only by its number.
 * @param {Element} composer
 */
function pressEnter(composer) {
  const key = { key: 'Enter', code: 'Enter', keyCode: 13, which: 13, bubbles: true, cancelable: true };
  const fire = (/** @type {string} */ type) => composer.dispatchEvent(new KeyboardEvent(type, key));
  if (fire('keydown') && fire('keypress') && composer instanceof HTMLInputElement) composer.form?.requestSubmit();
  fire('keyup');
}
