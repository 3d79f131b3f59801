// What programs do with the official package and with Vercel's AI SDK. Both find cbq through the variables that
// `cbq env` prints. Each function returns what its program saw, and clients_test.go judges that.
import { openai } from "@ai-sdk/openai";
import { APICallError, generateText, Output, streamText } from "ai";
import OpenAI, { toFile } from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const model = "auto";
const Tide = z.object({ port: z.string(), metres: z.number() });

async function chat() {
  const { completions } = new OpenAI().chat;
  /** @type {OpenAI.ChatCompletionMessageParam[]} */
  const messages = [{ role: "system", content: "Be brief." }];
  const answers = [];
  for (const content of ["one", "two", "three"]) {
    messages.push({ role: "user", content });
    const { choices } =
      content === "two"
        ? await completions.stream({ model, messages }).finalChatCompletion()
        : await completions.create({ model, messages, temperature: 0.2 });
    messages.push(choices[0].message);
    answers.push(choices[0].message.content);
  }
  return answers;
}

async function responses() {
  const client = new OpenAI();
  const common = { model, instructions: "Be exact." };
  const first = await client.responses.create({ ...common, input: "four" });
  const second = await client.responses.stream({ ...common, input: "five", previous_response_id: first.id }).finalResponse();
  return [first.output_text, second.output_text];
}

async function parsed() {
  const client = new OpenAI();
  const completion = await client.chat.completions.parse({
    model,
    messages: [{ role: "user", content: "Tide?" }],
    response_format: zodResponseFormat(Tide, "tide"),
  });
  const response = await client.responses.stream({ model, input: "Tide?", text: { format: zodTextFormat(Tide, "tide") } }).finalResponse();
  return [completion.choices[0].message.parsed, response.output_parsed];
}

async function impatient() {
  let attempts = 0;
  const client = new OpenAI({ timeout: 300, maxRetries: 20, fetch: (url, init) => (attempts++, fetch(url, init)) });
  const { choices } = await client.chat.completions.create({ model, messages: [{ role: "user", content: "slow" }] });
  return { retried: attempts > 1, answer: choices[0].message.content };
}

async function batch() {
  const client = new OpenAI();
  const url = "/v1/chat/completions";
  const lines = ["ebb", "bad"].map((content) =>
    JSON.stringify({ custom_id: content, method: "POST", url, body: { model: "gpt-4o-mini", messages: [{ role: "user", content }], max_tokens: 99 } }),
  );
  const file = await client.files.create({ file: await toFile(new Blob([lines.join("\n")]), "rows.jsonl"), purpose: "batch" });
  let run = await client.batches.create({ input_file_id: file.id, endpoint: url, completion_window: "24h", metadata: { job: "nightly" } });
  while (run.status === "in_progress") {
    await new Promise((resolve) => setTimeout(resolve, 100));
    run = await client.batches.retrieve(run.id);
  }
  /** @param {string | undefined} id */
  const download = async (id) => JSON.parse(await (await client.files.content(id ?? "")).text());
  const [good, bad] = [await download(run.output_file_id), await download(run.error_file_id)];
  const listed = (await client.batches.list()).data.map((each) => each.metadata?.job);
  return [run.status, run.request_counts, listed, good.custom_id, good.response.body.choices[0].message.content, bad.custom_id, bad.error.code];
}

export async function official() {
  return { chat: await chat(), responses: await responses(), parsed: await parsed(), impatient: await impatient(), batch: await batch() };
}

/**
 * @param {import("ai").LanguageModel} model
 * @param {string[]} prompts
 */
async function converse(model, prompts) {
  /** @type {import("ai").ModelMessage[]} */
  const messages = [];
  const answers = [];
  for (const [turn, content] of prompts.entries()) {
    messages.push({ role: "user", content });
    const result = turn === 1 ? streamText({ model, messages }) : await generateText({ model, messages });
    answers.push(`${await result.text} ${await result.finishReason} ${(await result.usage).totalTokens}`);
    messages.push(...(await result.response).messages);
  }
  return answers;
}

export async function vercel() {
  return {
    responses: await converse(openai(model), ["one", "two", "three"]),
    chat: await converse(openai.chat(model), ["four", "five"]),
    parsed: (await generateText({ model: openai(model), prompt: "Tide?", output: Output.object({ schema: Tide }) })).output,
    failed: await generateText({ model: openai(model), prompt: "bad" }).catch((error) => APICallError.isInstance(error) && [error.statusCode, error.isRetryable]),
  };
}
