// Reads and works the model picker. Nothing outside the picker's own menus is ever pressed.

function pickerOpeners() {
  return matchesOf(site.picker.opener);
}

/**
 * The pieces of an element's text that a person sees.
 * @param {Element} element
 */
function shownWords(element) {
  const words = [];
  for (const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT); walker.nextNode();) {
    const text = walker.currentNode.textContent?.trim();
    if (text && !walker.currentNode.parentElement?.closest('[aria-hidden=true]:is(span, svg), .sr-only')) words.push(text);
  }
  return words;
}

/** What the closed picker says is selected. */
function pickerLabel() {
  const [opener, ...others] = pickerOpeners();
  return opener && others.length === 0 ? shownWords(opener).join(' ') : '';
}

/** @param {Element} trigger */
function menuOf(trigger) {
  const menu = trigger.getAttribute('aria-expanded') === 'true' && document.getElementById(trigger.getAttribute('aria-controls') ?? '');
  return menu || undefined;
}

/** The open picker's parts. A row's door is the place of the submenu that holds it, or -1. */
function pickerParts() {
  const [opener] = pickerOpeners();
  const menu = opener && menuOf(opener);
  if (!menu) return undefined;
  const rules = site.picker;
  const is = (/** @type {Element} */ element, /** @type {string} */ css) => css !== '' && element.matches(css);
  const doors = all(menu, '[role=menuitem][aria-haspopup=menu]');
  const rows = [undefined, ...doors].flatMap((door, at) => {
    const within = door ? menuOf(door) : menu;
    return (within ? all(within, '[role=menuitemradio]') : []).map((element) => ({
      element,
      door: at - 1,
      model: door ? !is(door, rules.effort_flyout) && !is(door, rules.pro_flyout) : is(element, rules.model_row),
      label: (door && is(door, rules.pro_flyout) ? `${rules.flyout_mode} ` : '') + (shownWords(element)[0] ?? ''),
    }));
  });
  return { menu, doors, rows, slider: all(menu, rules.slider)[0] };
}

/**
 * A step's description may begin with words of the selected model's name.
 * @param {string} said
 * @param {string} model
 */
function stepName(said, model) {
  const words = said.replace(new RegExp(site.picker.step_noise, 'gsu'), '').trim().split(' ');
  while (words.length > 1 && model.split(' ').includes(words[0] ?? '')) words.shift();
  return words.join(' ');
}

/**
 * @param {Element} row
 * @param {string} model
 */
function readSlider(row, model) {
  const number = (/** @type {string} */ name) => Number(row.querySelector('[role=slider]')?.getAttribute(name));
  const said = (row.getAttribute('aria-describedby') ?? '').split(' ').map((id) => document.getElementById(id)?.textContent ?? '').find(Boolean);
  const locked = all(row, site.picker.tick).findIndex((tick) => allWithSelf(tick, site.picker.locked).length > 0);
  return {
    now: number('aria-valuenow') - number('aria-valuemin'),
    // A locked step is an offer to upgrade, so the slider never goes that far.
    last: locked >= 0 ? locked - 1 : number('aria-valuemax') - number('aria-valuemin'),
    label: stepName(said ?? '', model),
    disabled: !enabled(row),
    hidden: Boolean(row.closest('[inert]')),
  };
}

api.picker = () => {
  shared.signalled = false;
  const parts = pickerParts();
  return {
    openers: pickerOpeners().length,
    label: pickerLabel(),
    open: Boolean(parts && (parts.rows.length > 0 || parts.slider)),
    doors: parts?.doors.length,
    slider: parts?.slider && readSlider(parts.slider, parts.rows.find(({ element }) => element.ariaChecked === 'true')?.label ?? ''),
    rows: parts?.rows.map(({ element, ...row }) => ({
      ...row,
      checked: element.getAttribute('aria-checked') === 'true',
      disabled: !enabled(element),
      hidden: Boolean(element.closest('[inert]')),
    })),
  };
};

/** @param {{part: string, door?: number, label?: string, key?: string}} args */
fenced.workPicker = ({ part, door, label, key }) => {
  if (part === 'opener') {
    checkUnblocked();
    operate(only('model picker (page.picker.opener)', pickerOpeners()));
    return;
  }
  const parts = pickerParts();
  if (!parts) throw new Refusal('CHANGED', 'the model picker closed');
  if (part === 'slider' && parts.slider) {
    /** @type {HTMLElement} */ (parts.slider).focus();
    fireKey(parts.slider, key ?? '');
  } else if (part === 'toggle') {
    operate(only('switch between the picker\'s views (page.picker.view_toggle)', all(parts.menu, site.picker.view_toggle)));
  } else if (part === 'door') {
    operate(only('submenu of the model picker', parts.doors.filter((_, at) => at === door)));
  } else {
    operate(only(`picker row "${label}"`, parts.rows.filter((row) => row.door === door && row.label === label)).element);
  }
};
