// Plays a recording: its first stage until something is typed, and after the click its other stages and its traffic.

/** @typedef {{name: string, address: string, html: string}} Stage */
/** @typedef {{path: string, body?: string}} Call */

/** @type {{stages: Stage[], sends: Call[] | null, streams: Call[] | null, records: Call[] | null}} */
const file = JSON.parse(document.querySelector("script[type='application/json']")?.textContent ?? "");
const [empty, typed, ...later] = file.stages;
const finished = file.stages[file.stages.length - 1];
const streams = [...file.sends ?? [], ...file.streams ?? []];
const FIELD = "[data-recorded-field]";
const STAGE_MS = 150;

/** @param {Stage} stage */
function draw(stage) {
  document.body = /** @type {HTMLBodyElement} */ (new DOMParser().parseFromString(stage.html, "text/html").body);
  history.replaceState(null, "", stage.address);
}

/**
 * @param {Call} call
 * @param {number} number Among all the file's calls.
 * @param {string} method
 */
async function play({ path, body }, number, method) {
  const url = location.origin + path;
  await (await fetch(url, { method, body: method === "GET" ? null : body, headers: { "Recorded-Call": String(number) } })).text();
}

async function loadRecords() {
  for (const [i, call] of (file.records ?? []).entries()) await play(call, streams.length + i, "GET");
}

async function playTraffic() {
  for (const [i, call] of streams.entries()) await play(call, i, "POST");
  await new Promise((closed) => { new WebSocket(`ws://${location.host}/replay/socket`).onclose = closed; });
}

async function answer() {
  localStorage.setItem("replay.sent", "yes");
  for (const stage of later.slice(0, -1)) {
    draw(stage);
    await new Promise((shown) => setTimeout(shown, STAGE_MS));
  }
  await playTraffic();
  draw(finished);
  await loadRecords();
}

/** @param {Event} event */
function onInput({ target }) {
  if (!(target instanceof HTMLElement)) return;
  draw(typed);
  const recorded = document.querySelector(FIELD);
  if (recorded) recorded.replaceWith(target);
  document.addEventListener("click", (event) => onClick(event, target));
  target.addEventListener("keydown", (event) => event.key === "Enter" && onClick(event, target));
}

/**
 * @param {Event} event
 * @param {HTMLElement} field
 */
function onClick(event, field) {
  event.preventDefault();
  const control = /** @type {Element} */ (event.target);
  const used = document.querySelector("[data-recorded-clicked]"); // there is none if the person pressed Enter
  const sends = field.isConnected && (!used || control.contains(used) || used.contains(control));
  const draft = "value" in field ? field.value : field.textContent;
  void fetch("/replay/click", { method: "POST", body: sends ? `send: ${draft}` : control.outerHTML });
  if (sends) void answer();
}

if (localStorage.getItem("replay.sent")) {
  draw(finished);
  await loadRecords();
} else {
  draw(empty);
  document.addEventListener("input", onInput, { once: true });
}

export {};
