// Keeps the thread's DOM in step with its turns, and mounts only some of them when asked to.

import { h, options, painters, redraw, september, state } from "./core.js";
import { answerActions, answerID, answerNodes, promptNodes } from "./markup.js";
import { awaitsPicture } from "./messages.js";

/** @typedef {import("./types.js").Turn} Turn */
/** @typedef {{root: HTMLElement, prompt: HTMLElement, answer: HTMLElement, actions: HTMLElement, mounted: boolean, index: number}} Slot */

const list = h("div", { "class": "turns", "data-thread-find-target": september && "conversation" });
const scroller = h("div", september ? { "class": "scroller reversed thread-scroll-container", "data-app-action-timeline-scroll": "" } : { class: "scroller" }, list);
const greeting = h("h1", { class: "greeting" }, "What are you working on?");

/** @type {Map<Turn, Slot>} */
const slots = new Map();
let loadingOlder = false;
let lastTop = 0;

/** @returns {Slot} */
function newSlot() {
  const tag = september ? "div" : options.TurnTag || "section";
  const prompt = h(tag, { "data-turn": !september && "user" });
  const answer = h(tag, { "data-turn": !september && "assistant" });
  const root = h("div", { class: "exchange" }, !september && [prompt, answer]);
  return { root, prompt, answer, actions: h("div"), mounted: false, index: -1 };
}

/** @param {Turn} turn @param {Slot} slot @param {number} index among the loaded turns @param {boolean} mount */
function drawTurn(turn, slot, index, mount) {
  const { root, prompt, answer, actions } = slot;
  const moved = slot.index !== index;
  if (!september && (moved || turn.answerChanged)) {
    prompt.dataset["testid"] = `conversation-turn-${2 * index + 1}`;
    answer.dataset["testid"] = `conversation-turn-${2 * index + 2}`;
    if (!options.NoTurnIDs) {
      prompt.dataset["turnId"] = turn.id;
      answer.dataset["turnId"] = answerID(turn);
    }
  }
  const fresh = mount && (!slot.mounted || moved);
  if (fresh || mount && turn.promptChanged) prompt.replaceChildren(...promptNodes(turn, index));
  if (fresh || mount && turn.answerChanged) {
    answer.replaceChildren(...answerNodes(turn, index));
    if (september) actions.replaceChildren(...answerActions(turn));
    else answer.append(...answerActions(turn));
  }
  if (fresh) {
    root.style.height = "";
    if (september) {
      root.replaceChildren(h("div", { "data-turn-key": turn.id },
        h("div", { "data-content-search-turn-key": `fallback-turn-${index}` }, h("div", {}, prompt, answer), actions)));
    }
  } else if (!mount && slot.mounted) {
    root.style.height = `${root.offsetHeight}px`;
    for (const part of september ? [root] : [prompt, answer]) part.replaceChildren();
  }
  const status = turn.justSent || turn.ending && !awaitsPicture(turn) ? "complete" : "in_progress";
  if (september && answer.dataset["talvtTurnState"] !== status) answer.dataset["talvtTurnState"] = status;
  Object.assign(slot, { mounted: mount, index });
  turn.promptChanged = turn.answerChanged = false;
}

/** How far the view is from the top of the thread, and how far it can be. */
function position() {
  const range = scroller.scrollHeight - scroller.clientHeight;
  return { top: september ? range + scroller.scrollTop : scroller.scrollTop, range };
}

/** The turns to mount, as [from, to). Classic counts prompts and answers apart. @param {Turn[]} turns */
function mountedRange(turns) {
  const size = september ? options.Mounted : Math.ceil(options.Mounted / 2);
  if (!size) return { from: 0, to: turns.length };
  let centre = turns.length;
  if (!state.pinned) {
    const { top, range } = position();
    const y = scroller.getBoundingClientRect().top + scroller.clientHeight * (range ? top / range : 1);
    const at = turns.findIndex((turn) => (slots.get(turn)?.root.getBoundingClientRect().bottom ?? 0) >= y);
    if (at >= 0) centre = at;
  }
  const from = Math.max(0, Math.min(centre - Math.floor(size / 2), turns.length - size));
  return { from, to: from + size };
}

function paint() {
  const { thread } = state;
  const { turns } = thread;
  const wanted = new Set(turns);
  for (const [turn, slot] of slots) {
    if (wanted.has(turn)) continue;
    slot.root.remove();
    slots.delete(turn);
  }
  /** @type {HTMLElement | null} */
  let next = null;
  for (const turn of [...turns].reverse()) {
    const slot = slots.get(turn) ?? newSlot();
    if (!slots.has(turn)) list.insertBefore(slot.root, next);
    slots.set(turn, slot);
    next = slot.root;
  }
  const { from, to } = mountedRange(turns);
  turns.forEach((turn, index) => {
    const slot = slots.get(turn);
    if (slot) drawTurn(turn, slot, index, index >= from && index < to);
  });
  if (thread.id || turns.length) greeting.remove();
  else if (!greeting.isConnected) list.append(greeting);
  // A thread with older turns to load must be able to scroll.
  list.classList.toggle("partial", thread.older !== undefined);
  if (state.pinned) {
    scroller.scrollTop = september ? 0 : scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }
}

async function loadOlder() {
  const { thread } = state;
  loadingOlder = true;
  const spinner = h("div", { class: "spinner", role: "progressbar" });
  scroller.before(spinner);
  const page = await thread.older?.();
  requestAnimationFrame(() => {
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    if (page) Object.assign(thread, { turns: [...page.turns, ...thread.turns], older: page.older });
    paint();
    if (!september && !state.pinned) scroller.scrollTop = scroller.scrollHeight - fromEnd;
    spinner.remove();
    loadingOlder = false;
  });
}

function scrolled() {
  if (scroller.scrollTop === lastTop) return;
  lastTop = scroller.scrollTop;
  const { top, range } = position();
  state.pinned = range - top < 8;
  if (top < 40 && !state.pinned && state.thread.older && !loadingOlder) void loadOlder();
  if (options.Mounted) redraw();
}

export function buildThread() {
  painters.push(paint);
  scroller.addEventListener("scroll", scrolled);
  return scroller;
}
