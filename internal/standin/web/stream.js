// Reads a reply from whichever transports carry it, into a turn.

import { options, post, redraw, sleep, unveil } from "./core.js";
import { absorb, renderStale } from "./messages.js";
import { reloadTurn } from "./record.js";
import { tell, topics } from "./socket.js";

/** @typedef {import("./types.js").Turn} Turn */
/** @typedef {import("./types.js").Thread} Thread */

const hidden = () => options.OpaqueStream || options.HideStream;

/** Posts a send or a resume. @param {boolean} resume @param {object} body @param {AbortSignal} [signal] */
export function request(resume, body, signal) {
  if (!hidden()) return post(`/backend-api/f/conversation${resume ? "/resume" : ""}`, body, { signal });
  const bytes = Array.from(new TextEncoder().encode(JSON.stringify(body)), (b) => String.fromCharCode(b));
  return fetch(`/api/talk${resume ? "/again" : ""}`, { method: "POST", body: btoa(bytes.join("")), signal });
}

export class Reply {
  /** @type {any} the message envelope that deltas apply to */
  #envelope = {};
  #last = { p: "", o: "" };
  /** @type {{type: string, topic_id: string, offset: number} | undefined} */
  #handoff;
  #complete = false;
  #abortOnComplete = false;
  #giveUp = false;
  /** What the page has been told to get wrong: "stump", "stick" or "freeze". */
  #fault = "";
  #sentHere = false;
  #rendering = false;
  #wake = () => {};
  #over = false;

  /** @param {Thread} thread @param {Turn} turn @param {(id: string) => void} named called with the conversation's id */
  constructor(thread, turn, named) {
    this.thread = thread;
    this.turn = turn;
    this.named = named;
  }

  /**
   * Follows the reply to its end.
   * @param {{response: Response, abort: AbortController}} [first] the response to the send; without it the reply is resumed
   */
  async follow(first) {
    this.#sentHere = first !== undefined;
    if (first) await this.#read(first.response, first.abort);
    for (let attempt = 0; !this.thread.left.signal.aborted; attempt++) {
      const handoff = this.#handoff;
      if (this.#complete && !handoff || this.#fault === "stump") {
        this.#over = !this.#fault || this.#fault === "stump";
        this.#wake();
        if (!this.#fault) void reloadTurn(this.thread, this.turn);
        return this.#render();
      }
      if (this.#giveUp) {
        this.turn.abandoned = true;
        return this.#render();
      }
      this.#handoff = undefined;
      this.#complete = false;
      if (attempt > 1) await sleep(500);
      if (handoff?.type === "subscribe_ws_topic") await this.#subscribe(handoff);
      else await this.#resume(handoff?.offset ?? 0);
    }
  }

  /** @param {number} offset */
  async #resume(offset) {
    const abort = new AbortController();
    const body = { conversation_id: this.thread.id, message_id: this.turn.id, offset };
    const response = await request(true, body, abort.signal).catch(() => undefined);
    if (response?.ok) return this.#read(response, abort);
    if (response) {
      this.#fail("Something went wrong", "error");
      this.#complete = true;
    }
  }

  /** @param {{topic_id: string, offset: number}} handoff @returns {Promise<void>} */
  #subscribe({ topic_id: topic, offset }) {
    return new Promise((resolve) => {
      topics.set(topic, (frame) => {
        const text = frame?.line ? unveil(frame.line) : frame?.payload?.payload.encoded_item;
        for (const line of text?.split("\n") ?? []) this.#line(line);
        if (text && !this.#complete && !this.#giveUp) return;
        topics.delete(topic);
        resolve();
      });
      tell({ type: "subscribe", topic_id: topic, offset, opaque: hidden() });
    });
  }

  /** @param {Response} response @param {AbortController} abort */
  async #read(response, abort) {
    const opaque = response.url.includes("/api/talk");
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    const leave = () => abort.abort();
    this.thread.left.signal.addEventListener("abort", leave);
    let rest = "";
    while (reader) {
      // A broken connection ends the reading like a closed one; follow decides what comes next.
      const chunk = await reader.read().catch(() => undefined);
      if (!chunk || chunk.done) break;
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of opaque ? lines.flatMap((veiled) => unveil(veiled).split("\n")) : lines) this.#line(line);
      if (this.#giveUp || this.#complete && this.#abortOnComplete) abort.abort();
    }
    this.thread.left.signal.removeEventListener("abort", leave);
  }

  /** @param {string} line */
  #line(line) {
    // A broken connection can lose the cue to give up, which then comes with the replay.
    if (this.#giveUp) return;
    if (line.startsWith(": ")) this.#cue(line.slice(2));
    if (!line.startsWith("data: {")) return;
    let data;
    try {
      data = JSON.parse(line.slice(6));
    } catch {
      return;
    }
    if (data.type === "input_message") this.named(data.conversation_id);
    else if (data.type === "stream_handoff") this.#handoff = data.options[0];
    else if (data.type === "message_stream_complete") this.#complete = true;
    else if (this.#fault === "freeze") return;
    else if (data.error) this.#fail(data.error, data.error_code ? "limited" : "error");
    else if (data.message) this.#show(data.message);
    else if (!data.type) {
      this.#last = { p: data.p ?? (data.o ? "" : this.#last.p), o: data.o ?? this.#last.o };
      this.#apply({ ...this.#last, v: data.v });
      this.#show(this.#envelope.message);
    }
  }

  /** @param {string} name */
  #cue(name) {
    if (name.endsWith("-stop")) this.turn.stopHidden = name === "hide-stop";
    if (name.endsWith("-actions")) this.turn.actionsShown = name === "show-actions";
    this.#abortOnComplete ||= name === "abort-on-complete";
    this.#giveUp ||= this.#sentHere && (name === "give-up" || name === "stump");
    if (this.#sentHere && ["stump", "stick", "freeze"].includes(name)) this.#fault = name;
    if (name.startsWith("resume-at ")) this.#handoff = { type: "resume", topic_id: "", offset: Number(name.split(" ")[1]) };
    void this.#render();
  }

  /** @param {string} problem @param {string} ending */
  #fail(problem, ending) {
    this.turn.problem = problem;
    this.turn.outcome = ending;
  }

  /** @param {{p: string, o: string, v: any}} delta */
  #apply({ p, o, v }) {
    if (o === "patch") {
      for (const delta of v) this.#apply(delta);
    } else if (p === "") {
      this.#envelope = v;
    } else {
      const keys = p.split("/").slice(1);
      const key = keys.pop() ?? "";
      const owner = keys.reduce((value, step) => value[step], this.#envelope);
      if (o !== "append") owner[key] = v;
      else if (typeof v === "string") owner[key] += v;
      else if (Array.isArray(v)) owner[key].push(...v);
      else Object.assign(owner[key], v);
    }
  }

  /** @param {any} wire a message as the stream carries it */
  #show(wire) {
    absorb(this.turn, wire);
    void this.#render();
  }

  /** Brings the HTML up to the text. Pauses grow with the text, which keeps a long answer's total cost in bounds. */
  async #render() {
    if (this.#rendering) return;
    this.#rendering = true;
    // Events that arrived together are drawn together.
    await undefined;
    while (this.turn.messages.some((message) => message.stale)) {
      const length = await renderStale([this.turn]);
      redraw();
      if (this.#over || length < 4000) continue;
      await new Promise((resolve) => {
        this.#wake = () => resolve(undefined);
        setTimeout(resolve, length / 200);
      });
    }
    if (this.#over) this.turn.ending = this.turn.outcome ?? "finished";
    this.turn.answerChanged = true;
    this.#rendering = false;
    redraw();
  }
}
