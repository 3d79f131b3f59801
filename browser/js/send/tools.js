// Switches the app's tools on and off. One that is on shows as a pill inside the editor, or as a chip beside it.

/** What looked like an entry before the menu was opened, such as a suggestion with a tool's name. @type {Set<Element>} */
let outsideToolMenu = new Set();

function toolKinds() {
  return Object.entries(site.tools.kinds ?? {});
}

/**
 * The composer itself or, if it holds pills, a copy without them.
 * @param {HTMLElement} composer
 */
function withoutPills(composer) {
  if (all(composer, site.tools.pill).length === 0) return composer;
  const copy = /** @type {HTMLElement} */ (composer.cloneNode(true));
  for (const part of [...all(copy, site.tools.pill), ...all(copy, site.tools.pill_noise)]) part.remove();
  return copy;
}

/**
 * An app puts spaces beside a pill, so the ends of a text that has one do not count.
 * @param {HTMLElement} composer
 * @param {string} text
 */
function besidePills(composer, text) {
  return all(composer, site.tools.pill).length > 0 ? text.trim() : text;
}

/** The names of the tools that are on, in order. A pill that the profile does not know is "unknown". */
function toolsOn() {
  const kinds = toolKinds();
  const pills = composers().flatMap(({ element }) => all(element, site.tools.pill))
    .map((pill) => kinds.find(([, { hint }]) => hint === pill.getAttribute(site.tools.pill_hint))?.[0] ?? 'unknown');
  const chips = kinds.filter(([, { off }]) => matchesOf(off).length > 0).map(([name]) => name);
  return [...new Set([...pills, ...chips])].sort();
}

/**
 * The tool of which a notice says that it is used up, unless the notice is a dialog, which stops every job.
 * @param {Blocker} blocker
 */
function toolOfNotice(blocker) {
  return isLimitBanner(blocker) ? toolKinds().find(([, { limit }]) => says(limit, blocker.text))?.[0] : undefined;
}

/** Such notices, by tool. */
function toolNotices() {
  return Object.fromEntries(namedBlockers().filter(toolOfNotice).map((notice) => [toolOfNotice(notice), notice.text]));
}

/** @param {Element} element */
function pressWithPointer(element) {
  for (const phase of ['down', 'up']) {
    firePointer(element, `pointer${phase}`);
    element.dispatchEvent(new MouseEvent(`mouse${phase}`, { bubbles: true, cancelable: true }));
  }
  click(element);
}

function toolEntries() {
  return outermost(all(document, site.tools.entry).filter((entry) => !outsideToolMenu.has(entry) && visible(entry)));
}

/** @param {string} tool */
function entriesFor(tool) {
  return toolEntries().filter((entry) => says(/** @type {Record<string, {label: string}>} */ (site.tools.kinds)[tool]?.label ?? '', labelOf(entry)));
}

/** Opens the menu with the caret at the draft's end, since the pill goes where that is. */
fenced.openToolMenu = () => {
  const { element } = only('composer', composers());
  const opener = only('control that opens the menu of tools (page.tools.opener)', matchesOf(site.tools.opener));
  checkUnblocked();
  element.focus();
  const last = element.lastElementChild ?? element;
  getSelection()?.collapse(last, last.childNodes.length);
  document.dispatchEvent(new Event('selectionchange'));
  outsideToolMenu = new Set(all(document, site.tools.entry).filter(visible));
  pressWithPointer(opener);
};

/** @param {{tool: string}} args */
api.toolMenu = ({ tool }) => {
  shared.signalled = false;
  const entries = entriesFor(tool);
  return { open: toolEntries().length > 0, offered: entries.length > 0, enabled: entries.some(enabled) };
};

/** @param {{tool: string}} args */
fenced.chooseTool = ({ tool }) => {
  pressWithPointer(only(`entry for the tool ${tool} (page.tools.kinds.${tool}.label)`, entriesFor(tool)));
};

fenced.closeToolMenu = pressEscape;

/**
 * Switches off the tools that show as chips, but for one.
 * @param {{keep: string}} args
 */
fenced.dropTools = ({ keep }) => {
  checkUnblocked();
  for (const [name, { off }] of toolKinds()) {
    if (name !== keep) matchesOf(off).forEach(click);
  }
};
