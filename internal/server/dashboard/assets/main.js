/** @import { Lane } from "./types" */
import { enqueue } from "./actions.js";
import { call, jobPath, reason, root, session } from "./api.js";
import { byId, draw } from "./dom.js";
import { addPiece, drawJob } from "./job.js";
import { drawFilters, drawJobs, filterField, readJobs } from "./jobs.js";
import { drawFailures, drawLanes, needsPerson } from "./lanes.js";

/** The id of the job that the address shows, if it shows one. */
const shownJob = () => /^#\/jobs\/([\w-]+)$/.exec(location.hash)?.[1];

/** The address of a long search whose result is on the page. It is not made again at every change. */
let searched = "none";

/** Reads and draws all that the address shows. */
async function load() {
  const address = location.hash;
  const id = shownJob();
  /** @type {{ lanes: Lane[] }} */
  const { lanes } = await call("/lanes");
  document.title = lanes.some(needsPerson) ? "Held · cbq" : "cbq";
  if (id) {
    const job = await call(jobPath(id));
    if (address === location.hash) drawJob(job, lanes);
    return;
  }
  drawLanes(lanes);
  drawFilters(lanes);
  const [failures, found] = await Promise.all([call("/failures"), address === searched ? null : readJobs()]);
  drawFailures(failures, lanes);
  if (found && address === location.hash) {
    drawJobs(found.page);
    searched = found.costly ? address : "none";
  }
}

let loading = false;
let stale = false;

/** Loads one at a time, so that an old reply never overwrites a newer one. */
async function refresh() {
  stale = true;
  if (loading) return;
  for (loading = true; stale; ) {
    stale = false;
    const trouble = await load().then(() => "", reason);
    byId("trouble").textContent = trouble;
    byId("trouble").hidden = !trouble;
  }
  loading = false;
}

function reload() {
  searched = "none";
  refresh();
}

/** @type {EventSource | undefined} */
let events;

/** @param {string} state @param {string} tone */
function showConnection(state, tone) {
  byId("connection").textContent = state;
  byId("connection").className = `pill ${tone}`;
}

/** Keeps one stream while the page is in view. A browser allows only six connections to a host. */
function connect() {
  events?.close();
  if (document.hidden) return;
  const id = shownJob();
  const stream = (events = new EventSource(`${root}/events?pass=${session()}${id ? `&job=${id}` : ""}`));
  stream.onopen = () => showConnection("live", "green");
  stream.onerror = () => {
    showConnection("offline", "red");
    refresh();
    // After an error status, as from a proxy, the browser does not try again by itself.
    if (stream.readyState === EventSource.CLOSED) setTimeout(() => stream === events && connect(), 3000);
  };
  stream.addEventListener("changed", refresh);
  stream.addEventListener("tick", refresh);
  stream.addEventListener("text", (event) => addPiece(JSON.parse(event.data)));
}

/** @type {string | undefined | null} */
let routed = null;

function route() {
  const id = shownJob();
  if (id !== routed) {
    routed = id;
    byId("overview").hidden = Boolean(id);
    byId("job").hidden = !id;
    draw(byId("job"));
    addPiece({ keep: 0, text: "" });
    if (id) byId("job").focus();
    scrollTo(0, 0);
    connect();
  }
  reload();
}

/** @param {string | null} theme */
function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  setTheme(theme);
  localStorage.setItem("theme", theme);
};
byId("new").onclick = () => enqueue();

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog[open]");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !["n", "/"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "n") enqueue();
  else filterField("q").focus();
});
addEventListener("hashchange", route);
addEventListener("cbq:change", reload);
document.addEventListener("visibilitychange", connect);
setTheme(localStorage.getItem("theme"));
route();
