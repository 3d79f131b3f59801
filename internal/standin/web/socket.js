// The page's one WebSocket: handed-off replies, and the orders of tests.

/** @type {Map<string, (value: any) => unknown>} */
export const orders = new Map();

/** Readers of handed-off replies, by topic. A null frame means that the socket closed. @type {Map<string, (frame: any) => void>} */
export const topics = new Map();

/** @type {WebSocket | undefined} */
let socket;
/** @type {string[]} */
const unsent = [];
let route = "";

/** @param {object} frame */
export function tell(frame) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
  else unsent.push(JSON.stringify(frame));
}

/** @param {string} path empty while a route is loading */
export function reportRoute(path) {
  route = path;
  tell({ type: "route", path });
}

/** @param {{id: string, name: string, value: unknown}} order */
async function obey({ id, name, value }) {
  let error = "";
  try {
    await orders.get(name)?.(value);
  } catch (cause) {
    error = String(cause);
  }
  if (id) tell({ type: "done", id, error });
}

export function connect() {
  const opening = new WebSocket(`${location.origin.replace("http", "ws")}/ws/user`);
  socket = opening;
  opening.onopen = () => {
    for (const frame of unsent.splice(0)) opening.send(frame);
    reportRoute(route);
  };
  opening.onmessage = (event) => {
    for (const frame of [JSON.parse(event.data)].flat()) {
      if (frame.type === "standin") void obey(frame);
      else if (frame.type.endsWith("-update")) void orders.get("update")?.(frame);
      else topics.get(frame.topic_id)?.(frame);
    }
  };
  opening.onclose = () => {
    for (const reader of topics.values()) reader(null);
    setTimeout(connect, 2000);
  };
}
