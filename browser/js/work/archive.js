// Archives the open conversation, and takes it out of the archive. No other item of its menu is ever pressed.

/** An archived conversation has this control in the composer's place. */
function isArchived() {
  return composers().length === 0 && matchesOf(site.archive.restore).length > 0;
}

function archiveItems() {
  return openMenus().flatMap((menu) => matchesOf(site.archive.item, menu));
}

/** @param {{url: string}} args */
fenced.openChatMenu = ({ url }) => {
  checkAddress(url);
  checkUnblocked();
  operate(only('menu of the conversation (page.archive.menu)', matchesOf(site.archive.menu)));
};

api.offersArchive = () => {
  shared.signalled = false;
  return archiveItems().length > 0;
};

/** @param {{url: string}} args */
fenced.archive = ({ url }) => {
  checkAddress(url);
  // Each row of the sidebar has a menu with the same items.
  if (matchesOf(site.archive.menu).some((opener) => opener.getAttribute('aria-expanded') === 'false')) throw new Refusal('CHANGED', 'another menu is open');
  click(only('item that archives (page.archive.item)', archiveItems()));
};

/** @param {{url: string}} args */
fenced.unarchive = ({ url }) => {
  checkAddress(url);
  click(only('control that unarchives (page.archive.restore)', matchesOf(site.archive.restore)));
};
