// Works pop-up menus, which open on the pointer's press and not on a click.

/** The menus that are open, outermost first. One that is closing stays mounted for a moment. */
function openMenus() {
  return all(document, '[role=menu]:not([data-state=closed])').filter(visible);
}

/**
 * @param {Element} element
 * @param {string[]} types
 */
function firePointer(element, ...types) {
  for (const type of types) {
    element.dispatchEvent(new PointerEvent(type, { bubbles: true, cancelable: true, pointerType: 'mouse', isPrimary: true }));
  }
}

/**
 * @param {Element} element
 * @param {string} key
 */
function fireKey(element, key) {
  for (const type of ['keydown', 'keyup']) element.dispatchEvent(new KeyboardEvent(type, { key, code: key, bubbles: true, cancelable: true }));
}

function pressEscape() {
  fireKey(document.activeElement ?? document.body, 'Escape');
}

/**
 * Opens a control's menu if it has one, and otherwise clicks it.
 * @param {Element} control
 */
function operate(control) {
  const element = /** @type {HTMLElement} */ (control);
  if (!element.matches('[aria-haspopup=menu]')) {
    element.click();
  } else if (element.closest('[role=menu]')) {
    element.focus();
    fireKey(element, 'ArrowRight');
  } else {
    firePointer(element, 'pointerdown', 'pointerup');
  }
}

/** Closes the innermost menu, and tells whether the page is rid of them. */
fenced.closeMenu = () => {
  shared.signalled = false;
  const menu = openMenus().at(-1);
  if (menu) fireKey(menu, 'Escape');
  return !all(document, '[role=menu]').some(visible) && document.body.style.pointerEvents !== 'none';
};
