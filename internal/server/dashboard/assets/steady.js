// Keeps live updates from moving what a person is about to press.
import { byId } from "./dom.js";

/** For so many milliseconds after it has moved, the pointer counts as on its way to a click. */
const aiming = 2000;
/** For so long after a button has left a place, a press there may have been meant for it. */
const reaction = 1500;

const pointer = { x: -1, y: -1, at: 0 };
addEventListener("pointermove", (event) => event.pointerType !== "touch" && Object.assign(pointer, { x: event.clientX, y: event.clientY, at: Date.now() }));
document.documentElement.addEventListener("pointerleave", () => (pointer.x = -1));

/** The row that has had a button under the pointer. It stays for as long as the pointer does. @type {Element | undefined} */
let held;

function pointedAt() {
  const under = document.elementFromPoint(pointer.x, pointer.y);
  const target = under?.closest("#page [data-row]") ?? under?.closest("#page :is(button, a, summary)") ?? undefined;
  held = target === held || target?.matches("button, :has(button)") ? target : undefined;
  return held ?? (Date.now() - pointer.at < aiming ? target : undefined);
}

/** @type {{ box: DOMRect, subject?: string, at: number }[]} */
let vacated = [];

/**
 * Makes a change, and then moves the page so that what was under the pointer still is.
 * @param {(row?: Element) => void} change is given the row that it must not remove
 */
export function steadily(change) {
  const page = byId("page");
  const anchor = pointedAt();
  const top = anchor?.getBoundingClientRect().top ?? 0;
  const buttons = [...page.querySelectorAll("button")].filter((button) => button.dataset.subject).map((button) => ({ button, box: button.getBoundingClientRect() }));
  page.style.padding = "";
  change(anchor?.matches("[data-row]") ? anchor : undefined);

  const drift = () => (anchor?.isConnected ? Math.round(anchor.getBoundingClientRect().top - top) : 0);
  if (drift()) scrollBy(0, drift());
  if (drift() < 0) page.style.paddingTop = `${-drift()}px`;
  if (drift() > 0) {
    page.style.paddingBottom = `${drift() + innerHeight}px`;
    scrollBy(0, drift());
  }

  const at = Date.now();
  vacated = vacated.filter((place) => at - place.at < reaction);
  for (const { button, box } of buttons) {
    if (Math.abs(button.getBoundingClientRect().top - box.top) > 2) vacated.push({ box, subject: button.dataset.subject, at });
  }
}

/** For a page that a person has asked for, and so expects to differ. */
export function letGo() {
  byId("page").style.padding = "";
  vacated = [];
}

/**
 * Whether a press fell where a button of something else has just been. A finger is not seen coming, so nothing
 * can be held still for it.
 * @param {MouseEvent} press @param {string} subject
 */
export function meantForAnother({ detail, clientX: x, clientY: y }, subject) {
  return detail > 0 && vacated.some(({ box, ...place }) =>
    place.subject !== subject && Date.now() - place.at < reaction && x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
}
