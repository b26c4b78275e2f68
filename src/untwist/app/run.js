// Each change clears the answer at once, stops the last run, and starts another.
const TYPING_PAUSE = 200; // milliseconds
let running = new AbortController();
let waiting;
let kept = {};

function changed(typed = false) {
  running.abort();
  clearTimeout(waiting);
  unmarkFields();
  document.querySelector(".question")?.remove();
  byId("answer").replaceChildren();
  keep(null);
  const { file, fields } = state.form;
  const untouched = fields.every((field) => field.required || field.of_the_file || get(field) === undefined);
  const idle =
    !state.file && (file === "needed" || (file === "optional" && (untouched || state.form === setup.forms[0])));
  if (file === "none" || !state.file) drawSheet(null);
  byId("welcome").hidden = !idle;
  byId("bar").hidden = idle;
  report(idle ? "" : "Working", !idle);
  if (!idle) waiting = setTimeout(run, typed ? TYPING_PAUSE : 0);
}

function report(words, busy = false, share = null) {
  byId("status").textContent = words;
  byId("result").dataset.busy = busy;
  byId("progress").hidden = byId("stop").hidden = !busy;
  byId("again").hidden = true;
  if (share === null) byId("progress").removeAttribute("value");
  else byId("progress").value = share;
}

async function run() {
  const { signal } = (running = new AbortController());
  const file = state.form.file === "none" ? null : state.file;
  const asked = {
    job: state.form.job,
    needs: state.form.needs,
    options: entered(),
    file: file?.name ?? "",
    audit: byId("audit").checked,
  };
  const body = new Blob([JSON.stringify(asked), "\n", file?.bytes ?? ""]);
  let last = "Done.";
  try {
    const response = await fetch(address("/run"), { method: "POST", body, signal });
    if (!response.ok) return report(refuse({ message: await response.text() }));
    for await (const event of events(response)) {
      if (signal.aborted) return;
      if ("sheet" in event) drawSheet(event.sheet);
      if (event.progress) report(event.progress.words, true, event.progress.share);
      if (event.fill) fill(event.fill);
      if (event.keep) keep(event.keep);
      if (event.question) last = ask(event.question);
      if (event.refusal) last = refuse(event.refusal);
      if (event.done) return report(last);
    }
    halted("The work ended before it was done.");
  } catch (error) {
    if (!signal.aborted) halted("untwist doesn't answer. Is it still running?");
    if (!signal.aborted && !(error instanceof TypeError && /fetch|network|load/i.test(error.message))) throw error;
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done;) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function halted(words) {
  document.querySelectorAll(".plot:empty").forEach((plot) => plot.remove());
  report(words);
  byId("again").hidden = false;
}

function refuse({ message, field }) {
  byId("answer").replaceChildren(element("p", { class: "verdict refusal", role: "alert" }, message));
  keep(null);
  markField(field, message);
  const row = document.querySelector("tr.refused");
  if (row) byId("sheet").scrollTop = row.offsetTop - 100;
  return "No answer yet.";
}

// The markup is from our templates, which escape users' text.
function fill({ place, html }) {
  byId(place).innerHTML = html;
  const image = place.startsWith("plot") && byId(place).querySelector("img");
  if (!image) return;
  const button = (kind, click) =>
    element("button", { type: "button", "aria-label": `Keep as ${kind}. ${image.alt}`, click }, kind);
  const name = `${state.file?.name.replace(/\.[^.]*$/, "") ?? state.form.job}-${place}`;
  const png = button("PNG", () => asPixels(image).toBlob((blob) => download(`${name}.png`, blob)));
  byId(place).append(
    png,
    button("SVG", () => download(`${name}.svg`, decoded(image.src.split(",")[1]))),
  );
}

function asPixels(image) {
  const canvas = element("canvas", { width: 3 * image.naturalWidth, height: 3 * image.naturalHeight });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

const decoded = (text) => new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);

function keep(file) {
  kept = file ? { ...kept, [file.what]: [file.name, decoded(file.content)] } : {};
  if (state.file && state.form.file !== "none") kept.data = [state.file.name, state.file.bytes];
  document.querySelectorAll("[data-keep]").forEach((button) => (button.disabled = !kept[button.dataset.keep]));
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

document
  .querySelectorAll("[data-keep]")
  .forEach((button) => button.addEventListener("click", () => download(...kept[button.dataset.keep])));
byId("again").addEventListener("click", () => {
  changed();
  byId("stop").focus();
});
byId("stop").addEventListener("click", () => {
  running.abort();
  clearTimeout(waiting);
  halted("Stopped.");
  byId("again").focus();
});
