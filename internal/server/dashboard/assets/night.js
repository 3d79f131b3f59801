// The chart of a batch's night: its rows done over time, and what held its lanes.
/** @import { Batch, Hold, NightPart } from "./types" */
import { call } from "./api.js";
import { h } from "./dom.js";
import { count, duration, localTime, plural, section, spaced } from "./words.js";

/** The colour of each kind of hold. @type {Record<string, string>} */
const tones = { waiting: "amber", needs_recovery: "red", failed: "red", paused: "violet" };
const [width, height] = [1000, 100];

export class Night {
  /** When some of the rows were done, in order. @type {number[]} */
  finishes = [];
  /** @type {string[]} */
  lanes = [];
  /** @type {Hold[]} */
  holds = [];
  /** The holds that have not ended, by their job or lane. @type {Map<string, Hold>} */
  open = new Map();
  cursor = "";

  /** Reads on in the journal, and says whether there is more. @param {string} name @param {Batch} [batch] as it last stood */
  async read(name, batch) {
    const over = batch?.finished && batch.changed_at !== undefined && parseInt(this.cursor) > Date.parse(batch.changed_at);
    if (over) return false;
    const query = new URLSearchParams({ name, cursor: this.cursor, open: [...this.open.keys()].slice(-200).join() });
    /** @type {NightPart} */
    const part = await call(`/dashboard/night?${query}`);
    Object.assign(this, { finishes: part.finishes.map(Date.parse), lanes: part.lanes, cursor: part.cursor });
    for (const { subject, time, ...state } of part.changes) {
      const [was, at] = [this.open.get(subject), Date.parse(time)];
      if (was?.kind === state.kind && was.code === state.code) continue;
      if (was) was.to = at;
      this.open.delete(subject);
      if (!state.kind) continue;
      /** @type {Hold} */
      const hold = { ...state, from: at, to: state.kind === "failed" ? at : undefined };
      this.holds.push(hold);
      if (hold.to === undefined) this.open.set(subject, hold);
    }
    return part.more;
  }

  /** @param {Batch} batch */
  chart(batch) {
    const from = Math.min(Date.parse(batch.created_at ?? "") || Date.now(), ...this.finishes);
    const to = Math.max(batch.finished ? Date.parse(batch.changed_at ?? "") || 0 : Date.now(), from + 1, ...this.finishes);
    const x = (/** @type {number} */ time) => ((width * (Math.min(Math.max(time, from), to) - from)) / (to - from)).toFixed(1);
    const share = batch.counts.done / Math.max(batch.rows, 1) / this.finishes.length;
    const steps = `M0 ${height}${this.finishes.map((time, i) => `H${x(time)}V${(height * (1 - share * (i + 1))).toFixed(2)}`).join("")}H${width}`;

    const holds = this.holds.filter((hold) => this.lanes.includes(hold.lane) && hold.from <= to).map((hold) => ({ ...hold, to: Math.min(hold.to ?? to, to) }));
    const groups = [...Map.groupBy(holds, (hold) => hold.code || hold.kind)];
    const bands = groups.map(([name, same]) => {
      const shapes = same.map((hold) => (hold.kind === "failed" ? `M${x(hold.from)} ${height}v-12` : `M${x(hold.from)} 0H${x(hold.to)}V${height}H${x(hold.from)}z`));
      return h(`path.${same[0].kind === "failed" ? "mark" : "band"}.${tones[same[0].kind]}`, { "data-key": name, d: [...new Set(shapes)].join("") }, h("title", {}, name));
    });
    const legend = groups.map(([name, same]) => {
      const lost = same.reduce((sum, hold) => sum + hold.to - hold.from, 0);
      return h(`li.${tones[same[0].kind]}`, { "data-key": name }, h("span.code", {}, same[0].code || spaced(name)),
        h("span.muted", {}, same.length > 1 ? ` ${plural(same.length, "time")}` : ` ${localTime(same[0].from)}`, same[0].kind !== "failed" && `, ${duration(lost / 1000)}`));
    });
    const clock = (/** @type {number} */ time) => (to - from < 600_000 ? new Date(time).toLocaleTimeString() : localTime(time));
    return section("The night",
      h("div.chart", {},
        h("div.scale.muted", { "aria-hidden": "true" }, h("span", {}, count(batch.rows)), h("span", {}, "0")),
        h("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `Rows done from ${clock(from)} to ${clock(to)}` },
          bands, h("path.area.green", { d: `${steps}V${height}z` }), h("path.curve.green", { d: steps })),
        h("div.times.muted", {}, [from, (from + to) / 2, to].map((time) => h("span", {}, clock(time))))),
      h("ul.legend", {}, h("li.green", {}, "Rows done"), legend));
  }
}
