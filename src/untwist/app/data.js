// The ways in which data arrive: a file, pasted cells, an example, or a saved job.
let arrivals = 0;
let awaited = false; // a saved job has been opened, and its options are for the next file

function use(file, keepsOptions, typed = false) {
  // An answer to a question about one file must not settle another unasked.
  if (!keepsOptions && !awaited) {
    for (const form of setup.forms) {
      for (const options of [left.get(form) ?? {}, state.own[form.job] ?? {}]) {
        for (const field of form.fields) if (field.of_the_file || state.file?.example) delete options[field.name];
      }
    }
    state.shared = {};
    if (state.file?.example) state.form = setup.forms[0];
  }
  if (file && state.form.file === "none") state.form = setup.forms[0];
  [state.file, awaited] = [file, false];
  if (!file?.example) byId("example").value = "";
  if (!file?.pasted) byId("paste").value = "";
  byId("file-message").replaceChildren();
  byId("loaded").hidden = !file;
  byId("name").textContent = file?.name ?? "";
  if (!typed) drawSheet(null);
  drawForm();
  changed(typed);
}

async function receive(file) {
  const complain = (words) => (byId("file-message").textContent = words);
  const arrival = ++arrivals;
  if (file.size > setup.most)
    return complain(`${file.name} is over the limit of ${setup.most / 1e6} MB. Keep only the columns that you need.`);
  try {
    const bytes = new Blob([await file.arrayBuffer()]); // a copy, which stays as it is if the file is saved again
    const response = /\.json$/i.test(file.name) && (await fetch(address("/open"), { method: "POST", body: bytes }));
    if (response && !response.ok) return complain(await response.text());
    const job = response && (await response.json());
    if (arrival !== arrivals) return;
    if (!job) return use({ name: file.name, bytes });
    adopt(job);
    if (state.form.file === "none") {
      drawForm(); // any data stay, for another question
      return changed();
    }
    const fits = job.file && state.file && (state.file.name === job.file || !state.file.example);
    use(fits ? state.file : null, true);
    awaited = !!job.file && state.file?.name !== job.file;
    if (awaited)
      complain(
        `This job was saved with ${job.file}. ${fits ? `It now runs on ${state.file.name}.` : "Drop that file here, or another like it."}`,
      );
  } catch {
    complain(`${file.name} can't be opened. Check that it is a file, and that untwist is still running.`);
  }
}

async function start(preset, example) {
  const arrival = ++arrivals;
  const bytes = await (await fetch(address(`/preset/${preset.place}`))).blob();
  if (arrival !== arrivals) return;
  left.clear();
  state.own = {};
  if (preset.job) adopt(preset);
  use(preset.file ? { name: preset.file, bytes, example } : null, true);
}

byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) receive(target.files[0]).then(() => (target.value = ""));
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (event.dataTransfer.files.length > 1) byId("file-message").textContent = "Drop one file at a time.";
  else receive(event.dataTransfer.files[0]);
});
byId("paste").addEventListener("input", ({ target, inputType }) => {
  const file = target.value ? { name: "pasted.tsv", bytes: new Blob([target.value]), pasted: true } : null;
  use(file, state.file?.pasted && inputType !== "insertFromPaste", true);
});
byId("example").addEventListener("change", ({ target }) => target.value && start(setup.presets[target.value], true));
byId("remove").addEventListener("click", () => {
  use(null);
  byId("file").focus();
});

drawForm();
changed();
if (setup.first) start(setup.first, false);
