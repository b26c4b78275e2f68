// The form of the chosen question, drawn from what its job declares.
const offered = (field) =>
  field.column
    ? [
        ...(state.sheet?.columns ?? []).map((each) => [each.key, each.name]),
        ...(state.sheet?.derived ?? []).map((name) => [name, name]),
      ]
    : field.choices;

function drawForm() {
  byId("asks").selectedIndex = setup.forms.indexOf(state.form);
  const places = { usual: [], other: [], reading: [] };
  for (const field of state.form.fields) {
    // What has been set is never folded away.
    const place = field.usual || get(field) !== undefined ? "usual" : field.shared ? "reading" : "other";
    places[place].push(field.several ? listField(field) : singleField(field));
  }
  keepingFocus(() => Object.entries(places).forEach(([id, fields]) => byId(id).replaceChildren(...fields)));
  byId("of-the-file").hidden = !places.reading.length;
}

const described = (field) => ({
  id: `option-${field.name}`,
  "aria-describedby": `message-${field.name} help-${field.name}`,
});

const notes = (field) => [
  element("p", { class: "message", id: `message-${field.name}` }),
  element("p", { class: "help", id: `help-${field.name}` }, field.help),
];

function edited(field, value, typed) {
  set(field, value);
  changed(typed);
}

function singleField(field) {
  const value = get(field);
  const attributes = described(field);
  if (field.tick) {
    const box = element("input", {
      ...attributes,
      type: "checkbox",
      checked: !!value,
      change: () => edited(field, box.checked),
    });
    return element("div", { class: "field" }, element("label", { class: "tick" }, box, field.label), notes(field));
  }
  let control;
  if (field.column || field.choices.length) {
    const blank = field.default
      ? []
      : [["", field.required ? "Choose…" : field.column && field.shared ? "as the sheet shows" : "none"]];
    const choices = new Map([...blank, ...offered(field)]);
    if (value !== undefined && !choices.has(value)) choices.set(value, value);
    const options = [...choices].map(([key, words]) =>
      element("option", { value: key, selected: key === (value ?? field.default) }, words),
    );
    control = element("select", { ...attributes, change: () => edited(field, control.value) }, options);
  } else {
    const input = () => edited(field, control.value.trim(), true);
    control = element("input", {
      ...attributes,
      type: "text",
      value: value ?? "",
      placeholder: field.default,
      spellcheck: "false",
      input,
    });
  }
  return element(
    "div",
    { class: "field" },
    element("label", { for: attributes.id }, field.label),
    control,
    notes(field),
  );
}

// A tick for each value that is on offer, and lines for any others.
function listField(field) {
  const values = get(field);
  const choices = new Map(offered(field));
  const others = (values ?? []).filter((value) => !choices.has(value));
  if (!field.typed) others.forEach((value) => choices.set(value, value));

  const read = (typed) => {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    const lines = (text?.value ?? "").split("\n").map((line) => line.trim());
    const now = [...ticked, ...lines].filter(Boolean);
    const inOrder = [...new Set([...(get(field) ?? []).filter((value) => now.includes(value)), ...now])];
    // Readings may repeat, and choices may not.
    edited(field, now.length || ticked.length ? (choices.size ? inOrder : now) : undefined, typed);
  };
  if (field.bare) choices.set("", "with no column named");
  const boxes = [...choices.keys()].map((value, place) => {
    const checked = value ? !!values?.includes(value) : values?.length === 0;
    return element("input", {
      type: "checkbox",
      id: `option-${field.name}-${place}`,
      value,
      checked,
      change: () => read(false),
    });
  });
  const words = choices.size ? "others, one to a line" : "one to a line";
  const lines = {
    ...described(field),
    rows: Math.max(others.length, choices.size ? 1 : 2),
    placeholder: words,
    spellcheck: "false",
  };
  const text = !field.typed
    ? null
    : element(
        "textarea",
        { ...lines, "aria-label": `${field.label}: ${words}`, input: () => read(true) },
        others.join("\n"),
      );
  const ticks = boxes.map((box) => element("label", { class: "tick" }, box, choices.get(box.value)));
  const list = ticks.length > 0 && element("div", { class: "ticks" }, ticks);
  return element("fieldset", { class: "field" }, element("legend", {}, field.label), list, text, notes(field));
}

function markField(name, message) {
  const place = byId(`message-${name}`);
  if (!place) return;
  place.textContent = message;
  place.closest("details")?.setAttribute("open", "");
  byId(`option-${name}`)?.setAttribute("aria-invalid", "true");
}

function unmarkFields() {
  document.querySelectorAll(".field .message").forEach((place) => place.replaceChildren());
  document.querySelectorAll("[aria-invalid]").forEach((control) => control.removeAttribute("aria-invalid"));
}

// What was entered for a question waits for its return. A question that is new takes what it can from the last.
const left = new Map();

byId("asks").addEventListener("change", ({ target }) => {
  const [before, form] = [state.form, setup.forms[target.selectedIndex]];
  const last = state.own[before.job] ?? {};
  left.set(before, last);
  state.form = form;
  if (!left.has(form)) {
    const fits = (field) =>
      before.fields.some(
        (old) => old.name === field.name && old.label === field.label && old.several === field.several,
      );
    const carried = form.fields.filter(
      (field) => field.usual && fits(field) && field.name in last && field.name !== "title",
    );
    const brought = new Set(before.brings.map(([name]) => name).filter((name) => !fieldNamed(name)?.required));
    left.set(form, {
      ...Object.fromEntries(carried.filter(({ name }) => !brought.has(name)).map(({ name }) => [name, last[name]])),
      ...Object.fromEntries(form.brings.filter(([, value]) => value !== null)),
    });
  }
  state.own[form.job] = left.get(form);
  drawForm();
  changed();
});
byId("steps").addEventListener("submit", (event) => event.preventDefault());
byId("audit").addEventListener("change", () => changed());
