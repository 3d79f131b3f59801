// The model picker in its three generations, and the Chat/Work switch.

import { boot, h, logClick, options, september, t, uuid } from "./core.js";
import { menuItem, menuTrigger, submenu } from "./menu.js";

const storageKey = `oai/apps/${boot.account}/model`;
const models = options.Models ?? ["Latest", "GPT-5.6 Sol", "GPT-5.5"];
const limited = options.Limited ?? [];
const efforts = limited.length > 0 ? ["Instant"] : options.Efforts ?? ["Instant", "Medium", "High", "Extra High", "Pro"];

/** @type {{model: string, effort: string, mode: string}} */
const choice = {
  model: options.Model || models[0],
  effort: options.Effort || efforts[Math.min(1, efforts.length - 1)],
  mode: options.Mode || "chat",
  ...JSON.parse(localStorage.getItem(storageKey) ?? "{}"),
};

if (limited.length > 0) choice.effort = "Instant";

/** @param {Partial<typeof choice>} change */
function choose(change) {
  Object.assign(choice, change);
  if (options.PickerForgets) return;
  localStorage.setItem(storageKey, JSON.stringify({ ...JSON.parse(localStorage.getItem(storageKey) ?? "{}"), ...change }));
}

/** @param {string} label */
const locked = (label) => Boolean(options.Locked?.includes(label)) || limited.includes(label);
/** @param {string} label */
const slug = (label) => label.toLowerCase().replace(/[ .]+/g, "-");
/** @param {string} model */
const version = (model) => model === "Latest" ? "6" : model.replace("GPT-", "");

/** What a send says of the choice. */
export function modelRequest() {
  const family = /^(Instant|Pro)/.exec(choice.effort)?.[0] ?? "thinking";
  return { model: slug(`GPT-${version(choice.model)} ${family}`), effort: choice.effort.toLowerCase(), client: choice };
}

/** @param {"model" | "effort"} part @param {string} value @param {string} [label] */
function radio(part, value, label = value) {
  const checked = choice[part] === value;
  const row = menuItem(label, () => choose({ [part]: value }), {
    "role": "menuitemradio",
    "aria-checked": String(checked),
    "aria-disabled": locked(value) && "true",
    "data-testid": options.Picker === "switcher" && part === "model" && `model-switcher-${slug(value)}`,
    ...(september ? { "data-model-selected": checked && "true" } : { "data-state": checked ? "checked" : "unchecked" }),
  });
  if (value === "GPT-5.5" || value === "GPT-5.6 Sol" && !models.includes("Latest")) row.append(h("span", { class: "small" }, "Leaving soon"));
  return row;
}

/** @param {() => void} moved */
function sliderRow(moved) {
  const status = h("span", { id: `status-${uuid()}`, class: "sr-only" });
  const thumb = h("span", { "role": "slider", "aria-hidden": "true", "aria-valuemin": 0, "aria-valuemax": Math.max(efforts.length - 1, 1) });
  const ticks = efforts.map((effort, at) => h("span", { "class": "tick", "data-locked": locked(effort) && "true", "click": () => move(at) }));
  const draw = () => {
    const now = efforts.indexOf(choice.effort);
    thumb.setAttribute("aria-valuenow", String(now));
    ticks.forEach((tick, at) => tick.setAttribute("data-selected", String(at <= now)));
    status.textContent = options.Japanese ? `${t(choice.effort)}、${efforts.length} 件中 ${now + 1} 件目。` : `${limited.length > 0 ? `${version(choice.model)} ` : ""}${choice.effort}, ${now + 1} of ${efforts.length}.`;
    moved();
  };
  const move = (/** @type {number} */ to) => {
    const effort = efforts[to];
    if (effort && locked(effort)) logClick("upgrade");
    else if (effort) choose({ effort });
    draw();
  };
  const keydown = (/** @type {KeyboardEvent} */ { key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") move(efforts.indexOf(choice.effort) + (key === "ArrowLeft" ? -1 : 1));
  };
  draw();
  const marks = { "role": "menuitem", "tabindex": -1, "class": "item", "aria-label": t("Power"), "aria-describedby": status.id, "aria-disabled": limited.length > 0 && "true" };
  return [h("div", { ...marks, "data-reasoning-slider": september && "true", keydown },
    h("div", { class: "slider", [september ? "data-model-picker-power-slider" : "data-model-reasoning-effort-slider"]: "" }, ticks, thumb)), status];
}

function sliderMenu() {
  const effort = h("span");
  let advanced = limited.length > 0;
  const click = () => {
    advanced = !advanced;
    draw();
  };
  const toggle = h("div", { "role": "menuitem", "tabindex": -1, "class": "item more", "aria-label": t("Select model"), "data-model-picker-view-toggle": september && "true", click },
    h("span", {}, version(choice.model)), effort);
  const panel = (/** @type {string} */ view, /** @type {HTMLElement[]} */ rows) => h("div", { "data-testid": !september && `composer-model-picker-slider-${view}-view` }, rows);
  const panels = [
    panel("simple", sliderRow(() => effort.replaceChildren(t(choice.effort)))),
    panel("advanced", [...models.map((model) => radio("model", model)), ...limited.map((effort) => radio("effort", effort))]),
  ];
  const content = h("div", { "data-testid": !september && "composer-intelligence-picker-content" }, toggle, panels);
  const draw = () => {
    if (september) content.dataset["modelPickerView"] = advanced ? "advanced" : "simple";
    else toggle.setAttribute("aria-expanded", String(advanced));
    panels.forEach((element, at) => {
      element.inert = at !== Number(advanced);
      element.dataset["active"] = String(!element.inert);
    });
  };
  draw();
  return [content];
}

function olderMenu() {
  const modelRows = () => models.map((model) => radio("model", model));
  const effortRows = () => efforts.map((effort) => radio("effort", effort));
  if (options.Picker === "switcher") {
    return [...modelRows(), submenu("Thinking effort", effortRows, { "data-model-picker-thinking-effort-action": "true" })];
  }
  const pro = () => [radio("effort", "Pro", "Standard"), radio("effort", "Pro Extended", "Extended")];
  const flyout = efforts.includes("Pro") && !locked("Pro") && submenu("", pro, {
    "data-testid": "composer-intelligence-pro-thinking-effort-trigger", "data-model-picker-thinking-effort-action": "true", "aria-label": "Pro effort",
  });
  return [h("div", { "data-testid": "composer-intelligence-picker-content" }, effortRows(), flyout, h("hr"), submenu(choice.model, modelRows))];
}

export function pickerPill() {
  const text = h("span");
  const switcher = options.Picker === "switcher";
  const pill = switcher ? h("button", { "type": "button", "class": "pill", "data-testid": "model-switcher-dropdown-button" }, text)
    : !september ? h("button", { type: "button", class: "__composer-pill pill" }, text)
      : h("button", { "type": "button", "class": "pill", "aria-label": t("Select ChatGPT model"), "data-composer-navigation-target": "reasoning" },
        h("span", { "aria-hidden": "true", "class": "sr-only" }, h("span", {}, t("Thinking effort"))), h("span", {}, text));
  let before = { ...choice };
  const closed = () => {
    if (options.PickerForgets) Object.assign(choice, before);
    text.textContent = (switcher ? `${t(choice.model)} ` : "") + t(choice.effort);
    // The recorded page reads "Pro" while this says "medium".
    if (september) pill.dataset["selectedReasoningEffort"] = choice.effort.startsWith("Pro") ? "medium" : slug(choice.effort);
  };
  closed();
  return menuTrigger(pill, () => {
    logClick("picker");
    before = { ...choice };
    if (!switcher) text.textContent = t("Thinking effort");
    return options.Picker ? olderMenu() : sliderMenu();
  }, closed);
}

export function modeSwitch() {
  if (!options.Mode) return undefined;
  const buttons = ["chat", "work"].map((mode) => h("button", {
    type: "button",
    class: "pill",
    ...(!september && { "role": "radio", "data-tpp-toggle-value": mode === "chat" ? "chatgpt" : mode }),
    click() {
      choose({ mode });
      draw();
    },
  }, t(mode === "chat" ? "Chat" : "Work")));
  const draw = () => buttons.forEach((button, at) => {
    button.setAttribute(september ? "aria-pressed" : "aria-checked", String((choice.mode === "work") === (at === 1)));
  });
  draw();
  return h("div", september ? { "role": "group", "aria-label": t("Composer mode") } : { role: "radiogroup" }, buttons);
}
