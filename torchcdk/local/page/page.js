// Text reaches the document only as text nodes, never as markup.
// A task's view.js follows this file. Its `taskView(reply, request, figure)` gives what to show,
// also for a reply of which only some `text` has come. Its `taskRequest` may reshape the form's.
const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const form = document.querySelector("form");
const LONGEST_SHOWN = 20_000;

function element(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

// The form

const isFile = (field) => ["photo", "recording", "file"].includes(field.kind);
const HINTS = {
  photo: "Choose a photo, or drop one on this page.",
  recording: "Choose a recording, drop one on this page, or make one.",
  lines: "One on each line.",
  request: "The JSON that preprocess takes. Ctrl+Enter runs it.",
  text: "Ctrl+Enter runs it.",
};

function addField(field) {
  let hint = field.hint ?? HINTS[field.kind] ?? "";
  if (field.kind === "json" && field.shape.length) {
    hint = `A JSON list, of the shape [${field.shape.join(", ")}]. ${hint}`.trim();
  }
  if (isFile(field)) {
    const accept = { photo: "image/*", recording: "audio/*" }[field.kind] ?? "";
    field.control = element("input", { type: "file", accept, required: true });
    field.control.addEventListener("change", () => form.requestSubmit());
  } else if (field.kind === "number") {
    const value = field.value ?? "";
    field.control = element("input", { type: "number", step: "any", value, required: !field.optional });
  } else if (field.kind === "flag" || field.kind === "switch") {
    field.control = element("input", { type: "checkbox", checked: field.value ?? field.kind === "flag" });
  } else if (field.kind === "cell" || field.kind === "key") {
    field.control = element("input", { type: field.kind === "key" ? "password" : "text" });
  } else {
    const value = field.kind === "request" ? field.value : "";
    field.control = element("textarea", { rows: 4, required: !field.optional, value });
  }
  byId("fields").append(element("label", {}, field.name, element("small", {}, hint), field.control));
  return field;
}

// The request has it only if it is filled in.
function addOption(name, kind, hint) {
  model.fields.push(addField({ name, kind, hint, optional: true }));
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").pop());
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

async function valueOf({ name, kind, control, optional }) {
  if (kind === "flag") return control.checked || undefined;
  if (kind === "switch") return control.checked;
  if (optional && !control.value) return undefined;
  if (control.files) return base64Of(control.files[0]);
  if (kind === "number") return control.valueAsNumber;
  if (kind === "lines") return control.value.split("\n").filter((line) => line.trim());
  if (kind !== "json" && kind !== "request") return control.value;
  try {
    return JSON.parse(control.value);
  } catch (error) {
    throw new Error(`"${name}" is not JSON: ${error.message}`);
  }
}

// The same call as curl

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlFor(request) {
  const files = model.fields.filter((field) => isFile(field) && request[field.name] !== undefined);
  const start = `curl ${location.origin}${model.path}` + (key ? ' -H "Authorization: Bearer $KEY"' : "");
  const isUsual = (field) => isFile(field) || request[field.name] === field.value;
  if (files.length === 1 && model.fields.every(isUsual)) {
    return `${start} --data-binary ${quoted(`@${files[0].control.files[0].name}`)}`;
  }
  const json = `${start} -H 'Content-Type: application/json' --data-binary`;
  if (!files.length) return `${json} ${quoted(JSON.stringify(request))}`;
  // A file is too long for an argument, so the body is piped.
  const sent = model.fields.filter(({ name }) => request[name] !== undefined);
  const steps = sent.map(({ name, control }, place) => {
    const opening = `${place ? "," : "{"}${JSON.stringify(name)}:`;
    if (!control.files) return `printf %s ${quoted(opening + JSON.stringify(request[name]))}`;
    const encoded = `base64 < ${quoted(control.files[0].name)} | tr -d '\\n'`;
    return `printf %s ${quoted(`${opening}"`)}; ${encoded}; printf '"'`;
  });
  return `{ ${steps.join("; ")}; printf '}'; } |\n  ${json} @-`;
}

// The reply

const percent = (share) => `${(share * 100).toFixed(1)}%`;
const colourOf = (index) => `hsl(${(index * 137.5) % 360} 85% 65%)`;
const shortened = (text) => (text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text);

function bars(rows) {
  const items = rows.map(([label, share, colour]) => {
    const width = percent(Math.min(Math.max(share, 0), 1));
    const bar = element("div", { className: "bar", style: { width, background: colour ?? "" } });
    const figure = share < 0 || share > 1 ? share.toPrecision(4) : percent(share);
    return element("li", {}, element("span", {}, label), element("span", {}, figure), bar);
  });
  return element("ol", {}, ...items);
}

async function loaded(src, alt = "") {
  const image = element("img", { src, alt });
  await image.decode();
  return image;
}

async function photoFigure() {
  const file = model.fields.find((field) => field.kind === "photo")?.control.files[0];
  if (!file) return null;
  const address = URL.createObjectURL(file);
  try {
    return element("figure", {}, await loaded(address, file.name));
  } finally {
    URL.revokeObjectURL(address);
  }
}

function marked(text, stretches) {
  const letters = [...text]; // offsets count code points
  const kinds = [...new Set(stretches.map(({ label }) => label))];
  const paragraph = element("p", { className: "marked" });
  let done = 0;
  for (const { start, end, label, score } of stretches) {
    const style = { background: colourOf(kinds.indexOf(label) + 1) };
    const words = letters.slice(Math.max(start, done), end).join("");
    const mark = element("mark", { style }, words, element("b", {}, `${label} ${percent(score)}`));
    paragraph.append(letters.slice(done, start).join(""), mark);
    done = Math.max(done, end);
  }
  paragraph.append(letters.slice(done).join(""));
  return paragraph;
}

const isClasses = (value) => Array.isArray(value) && value[0]?.probability !== undefined;

function plainView(reply) {
  return Object.entries(reply?.constructor === Object ? reply : { reply }).flatMap(([name, value]) => {
    if (name === "truncated") return [];
    if (isClasses(value)) return [bars(value.map((one) => [one.label, one.probability]))];
    const count = Array.isArray(value) ? ` (${value.length} values)` : "";
    const text = element("pre", { tabIndex: 0 }, shortened(JSON.stringify(value)));
    return [element("h2", {}, name + count), text];
  });
}

async function viewOf(reply, request) {
  const holder = element("div");
  const figure = await photoFigure();
  if (figure) holder.append(figure);
  const view = typeof taskView === "function" ? taskView : plainView;
  holder.append(...(await view(reply, request, figure)));
  if (reply?.truncated) holder.append(element("p", {}, "The text was cut to the model's length."));
  return holder;
}

// The call

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    yield* events.map((event) => JSON.parse(event.slice("data: ".length)));
  }
}

async function streamedReply(response, onText) {
  let text = "";
  for await (const { piece, reply, error } of eventsOf(response)) {
    if (error) throw new Error(error.message);
    if (reply !== undefined) return reply;
    await onText((text += piece));
  }
  throw new Error("The function stopped before the text was whole.");
}

async function post(request, onText) {
  const headers = { "Content-Type": "application/json" };
  if (model.streams) headers.Accept = "text/event-stream, application/json;q=0.9";
  if (key) headers.Authorization = `Bearer ${key.control.value}`;
  const start = performance.now();
  const response = await fetch(model.path, { method: "POST", headers, body: JSON.stringify(request) }).catch(
    () => Promise.reject(new Error("The server does not answer. Is `torchcdk serve` still running?")),
  );
  const first = Math.round(performance.now() - start);
  const streams = response.headers.get("Content-Type")?.startsWith("text/event-stream");
  const reply = await (streams ? streamedReply(response, onText) : response.json());
  if (!response.ok) throw new Error(reply.error?.message ?? reply.errorMessage ?? response.statusText);
  const inside = /total;dur=([\d.]+)/.exec(response.headers.get("Server-Timing"));
  const whole = `Answered in ${Math.round(performance.now() - start)} ms`;
  if (streams) return [reply, `${whole}, and began after ${first}.`];
  return [reply, inside ? `${whole}, of which ${Number(inside[1]).toFixed(1)} in the function.` : whole];
}

let newest = 0;

async function run() {
  const turn = ++newest;
  byId("error").textContent = "";
  byId("status").textContent = "Running…";
  byId("result").ariaBusy = "true";
  try {
    const values = await Promise.all(model.fields.map(valueOf));
    const given = Object.fromEntries(model.fields.map(({ name }, n) => [name, values[n]]));
    const whole = model.fields[0].kind === "request" ? values[0] : given;
    const request = typeof taskRequest === "function" ? taskRequest(given) : whole;
    const [reply, time] = await post(request, async (text) => {
      if (turn !== newest) return;
      byId("result").replaceChildren(await viewOf({ text }, request));
      byId("result").ariaBusy = "false";
    });
    if (turn !== newest) return;
    const view = await viewOf(reply, request);
    if (turn !== newest) return;
    byId("result").replaceChildren(view);
    byId("status").textContent = time;
    byId("curl").textContent = curlFor(request);
    byId("reply").textContent = shortened(JSON.stringify(reply, null, 2));
    byId("call").hidden = false;
  } catch (error) {
    if (turn !== newest) return;
    byId("result").replaceChildren();
    byId("status").textContent = "";
    byId("error").textContent = error.message;
    byId("call").hidden = true;
  }
  byId("result").ariaBusy = "false";
}

document.title = `${model.name} · torchcdk`;
document.querySelector("h1").textContent = model.name;
byId("task").textContent = `${model.task.replace("_", " ")}, running on this machine`;
for (const [name, path] of model.links) {
  const link = Object.assign(document.createElement("a"), { textContent: name, href: path });
  if (path === model.path) link.ariaCurrent = "page";
  byId("models").append(link);
}
byId("models").hidden = !model.links.length;
model.fields.forEach(addField);
const key = model.needsKey ? addField({ name: "Bearer key", kind: "key" }) : null;

form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

const dropTarget = model.fields.find(isFile)?.control;
for (const name of dropTarget ? ["dragover", "dragleave", "drop"] : []) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    form.classList.toggle("dropping", name === "dragover");
    if (name !== "drop" || !event.dataTransfer.files.length) return;
    dropTarget.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}
