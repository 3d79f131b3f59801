// Hands files to the page, and reads the chips that stand for them in the composer.

/** The parts of each file that is on its way into the page. @type {Blob[][]} */
let incoming = [];

function chipElements() {
  return outermost(onPage(site.attachments.chip));
}

/** @param {Element} chip */
function chipName(chip) {
  const attribute = site.attachments.name || 'aria-label';
  return allWithSelf(chip, `[${CSS.escape(attribute)}]`)[0]?.getAttribute(attribute) ?? '';
}

function readChips() {
  return chipElements().map((chip) => ({ name: chipName(chip), uploading: allWithSelf(chip, site.attachments.uploading).length > 0 }));
}

/** @param {{file: number, first: boolean, data: string}} args */
fenced.receiveFile = ({ file, first, data }) => {
  if (first) incoming[file] = [];
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  incoming[file]?.push(new Blob([bytes]));
};

/** @param {{files: {name: string, type: string, size: number}[]}} args */
fenced.attach = ({ files }) => {
  const chosen = new DataTransfer();
  files.forEach(({ name, type }, at) => chosen.items.add(new File(incoming[at] ?? [], name, { type })));
  incoming = [];
  if (files.some(({ size }, at) => chosen.files[at]?.size !== size)) throw new Refusal('CHANGED', 'the page lost a part of a file');
  const input = /** @type {HTMLInputElement} */ (only('file input (page.attachments.input)', all(document, site.attachments.input)));
  checkUnblocked();
  input.files = chosen.files;
  input.dispatchEvent(new Event('change', { bubbles: true }));
};

/**
 * Takes the last chip out of the composer. With keepText, pasted text goes back into the editor.
 * @param {{keepText: boolean}} args
 */
fenced.detach = ({ keepText }) => {
  const chip = chipElements().at(-1);
  if (!chip) return;
  const [expand] = keepText ? matchesOf(site.attachments.expand, chip) : [];
  operate(expand ?? only('control that removes an attachment (page.attachments.remove)', matchesOf(site.attachments.remove, chip)));
};
