// A form's options. They are made from the API's own description, so that a form has all that its route takes.
/** @import { Child, Property } from "./types" */
/** @import { Draft } from "./draft.js" */
import { call, reason, Refusal } from "./api.js";
import { draw, h } from "./dom.js";
import { capital } from "./words.js";

/** @type {Promise<any> | undefined} */
let description;

/** The fields of a route's body that one control can fill. @param {string} path @returns {Promise<[string, Property][]>} */
async function propertiesOf(path) {
  description ??= call("/openapi.json");
  description.catch(() => (description = undefined));
  const { paths, components } = await description;
  const name = paths[path].post.requestBody.content["application/json"].schema.$ref.split("/").at(-1);
  return Object.entries(components.schemas[name].properties).filter(([, property]) => kindOf(property));
}

/** @param {Property} property */
function kindOf({ type = "string", format, items, $ref }) {
  const kind = [type].flat().find((name) => name !== "null");
  if (kind === "array") return items?.type === "string" ? "list" : "";
  return format === "date-time" ? "time" : kind === "object" || $ref ? "" : kind;
}

/** Where a field's name is not label enough: its label, and an example or what stands for it when it is empty. @type {Record<string, string[]>} */
const wording = {
  conversation: ["Conversation", "a new one"],
  alias: ["Alias", "none"],
  model: ["Model", "as it is"],
  not_before: ["Send later"],
  fields: ["Answer as fields", "label, score int"],
  schema: ["Answer by a JSON Schema"],
  timeout_ms: ["Timeout in minutes"],
  name: ["Name", "the file's"],
  template: ["Template", "Summarise: {{column}}"],
  then: ["Closing prompt", "Summarise: {{answers}}"],
  limit: ["Only the first", "all rows"],
};
const tools = ["research", "search", "image"];
const long = ["schema", "template", "then"];

/** @param {Draft} draft @param {string} name @param {Property} property @param {boolean} explained */
function field(draft, name, property, explained) {
  const kind = kindOf(property) ?? "";
  const [label = capital(name), placeholder = kind === "list" ? "separated by commas" : ""] = wording[name] ?? [];
  const help = explained && h("span.help.muted", {}, property.description);
  const common = { name, placeholder, title: property.description, autocomplete: "off" };
  if (kind === "boolean") return h("label.choice", {}, draft.bind(h("input", { name, type: "checkbox" })), h("span", {}, label, help));
  if (long.includes(name)) return h("label.wide", {}, label, draft.bind(h("textarea", { ...common, rows: 2 })), help);
  const control = name === "tool"
    ? h("select", { name }, h("option", { value: "" }, "none"), tools.map((tool) => h("option", {}, tool)))
    : h("input", { ...common, type: { time: "datetime-local", integer: "number" }[kind], min: kind === "integer" && 0 });
  return h("label", {}, label, draft.bind(control), help);
}

/** @param {string} name @param {Property} property @param {string} text */
function parse(name, property, text) {
  switch (kindOf(property)) {
    case "boolean": return true;
    case "integer": return Number(text) * (name.endsWith("_ms") ? 60_000 : 1);
    case "time": return new Date(text).toISOString();
    case "list": return text.split(",").map((item) => item.trim()).filter(Boolean);
    default: return long.includes(name) ? text : text.trim();
  }
}

/**
 * @param {Draft} draft @param {string} path of the route
 * @param {{ first: string[], without: string[], more: string }} layout the fields in view, those left out, and the label of the rest
 * @returns {[Child, () => Promise<Record<string, unknown>>]} the fields, and what reads those that are filled in
 */
export function options(draft, path, { first, without, more }) {
  const read = async () => (await propertiesOf(path)).filter(([name]) => !without.includes(name));
  const holder = h("div.options");
  const shown = read().then((all) => {
    const rest = all.filter(([name]) => !first.includes(name)).sort(([, a], [, b]) => Number(kindOf(a) === "boolean") - Number(kindOf(b) === "boolean"));
    draw(holder, [
      h("div.fields", {}, first.map((name) => all.map(([other, property]) => other === name && field(draft, name, property, false)))),
      h("details", { open: rest.some(([name]) => draft.values[name]) }, h("summary", {}, more),
        h("div.fields.explained", {}, rest.map(([name, property]) => field(draft, name, property, true)))),
    ]);
    return true;
  }, (error) => draw(holder, h("p.muted", {}, `The options could not be read. ${reason(error)}`)));
  return [holder, async () => {
    const filled = (await read()).filter(([name]) => draft.values[name]?.trim());
    if (filled.length > 0 && !(await shown)) throw new Refusal("This draft has options that are not shown. Reload the page.");
    return Object.fromEntries(filled.map(([name, property]) => [name, parse(name, property, draft.values[name])]));
  }];
}
