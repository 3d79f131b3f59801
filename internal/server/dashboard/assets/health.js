// Finds out, all the time, how the lanes stand and whether the worker and Redis answer.
/** @import { Lane } from "./types" */
import { call, cutOff, oneAtATime, Refusal, root, session } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { steadily } from "./steady.js";

// In milliseconds. A rest and both limits add up to less than the ten seconds within which trouble shows.
const rest = 1500;
const lanesLimit = 5000;
const workerLimit = 2000;
/** Two ticks. */
const silenceLimit = 7000;

const troubles = {
  "offline": ["The worker does not answer", "It has stopped, or cannot be reached. Start it with", "cbq worker"],
  "hung": ["The worker is hung", "It takes requests and answers none. If it was suspended, let it go on. Otherwise end it, and run", "cbq worker"],
  "no Redis": ["Redis does not answer", "No job moves until it is back. Start it again, or find the cause with", "cbq doctor"],
};

export const health = {
  /** @type {Lane[] | undefined} */
  lanes: undefined,
  /** @type {keyof typeof troubles | ""} */
  trouble: "",
};

let readAt = 0;
let heardAt = Date.now();
let timer = 0;

/** Tells a worker that is gone or hung from one that lacks its Redis. @returns {Promise<keyof typeof troubles>} */
const diagnose = () => fetch("/healthz", { signal: AbortSignal.timeout(workerLimit) }).then(
  (response) => (response.ok ? "no Redis" : "offline"),
  (error) => (error.name === "TimeoutError" ? "hung" : "offline"));

export const checkHealth = oneAtATime(async () => {
  clearTimeout(timer);
  const was = health.trouble;
  try {
    health.lanes = await call("/dashboard/lanes", undefined, AbortSignal.timeout(lanesLimit));
    [health.trouble, readAt] = ["", Date.now()];
  } catch (error) {
    health.trouble = error instanceof Refusal ? "offline" : await diagnose();
  }
  cutOff(health.trouble && troubles[health.trouble][0]);
  const silent = !document.hidden && Date.now() - heardAt > silenceLimit;
  show(silent);
  dispatchEvent(new Event(!health.trouble && (was || silent) ? "cbq:stale" : "cbq:health"));
  timer = setTimeout(checkHealth, document.hidden ? 2 * rest : rest);
});

/** @param {boolean} silent the stream is, though reads work */
function show(silent) {
  const { trouble } = health;
  const [state, tone] = trouble ? [trouble, "red"] : silent ? ["delayed", "amber"] : ["live", "green"];
  draw(byId("connection"), state);
  byId("connection").className = `pill ${tone}`;
  byId("connection").title = state === "delayed" ? "Live updates do not arrive, so the page reads every few seconds. A proxy may be holding them back." : "";
  if (!trouble && !byId("trouble").hasChildNodes()) return;
  byId("page").classList.toggle("stale", Boolean(trouble));
  const [what, cure, command] = trouble ? troubles[trouble] : [];
  steadily(() => draw(byId("trouble"), trouble && h("div.notice.red", {},
    h("p", {}, h("strong", {}, `${what}. `), `${cure} `, h("code", {}, command)),
    readAt > 0 && h("p.muted", {}, `What you see is from ${new Date(readAt).toLocaleTimeString()}, and may be out of date.`))));
}

/** What a tab's title must say, if anything. */
export function alarm() {
  const lanes = health.lanes ?? [];
  if (health.trouble) return troubles[health.trouble][0];
  if (lanes.some((lane) => lane.must_act > 0)) return "Held";
  if (lanes.some((lane) => !lane.browser && !lane.paused && lane.due)) return "Stalled";
  return lanes.some((lane) => lane.counts.waiting > 0) ? "Waiting" : "";
}

/** @type {EventSource | undefined} */
let events;
/** @type {string | undefined} */
let followed;

/** @param {string} job whose answer the stream is to carry */
export function listen(job) {
  if (job === followed) return;
  followed = job;
  connect();
}

/** Keeps one stream while the page is in view. A browser allows only six connections to a host. */
function connect() {
  events?.close();
  if (document.hidden) return;
  const job = followed ?? "";
  const stream = (events = new EventSource(`${root}/events?${new URLSearchParams({ pass: session(), job })}`));
  const hear = (/** @type {string} */ news) => () => {
    heardAt = Date.now();
    dispatchEvent(new Event(news));
  };
  stream.addEventListener("changed", hear("cbq:change"));
  stream.addEventListener("tick", hear("cbq:stale"));
  stream.addEventListener("text", (event) => dispatchEvent(new CustomEvent("cbq:text", { detail: { job, ...JSON.parse(event.data) } })));
  stream.onerror = () => {
    checkHealth();
    // After an error status, as from a proxy, the browser does not try again by itself.
    if (stream.readyState === EventSource.CLOSED) setTimeout(() => stream === events && connect(), 3000);
  };
}

addEventListener("cbq:change", checkHealth);
document.addEventListener("visibilitychange", () => {
  heardAt = Date.now();
  connect();
});
