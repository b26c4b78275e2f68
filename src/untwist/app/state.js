// All that this tab knows. The form is drawn from it, and each run sends the whole of it.
const state = {
  form: setup.forms[0],
  file: null, // {name, bytes, example}
  shared: {}, // options for reading the file, which stay when the question changes
  own: {}, // the other options, by job
  sheet: null,
};

const byId = (id) => document.getElementById(id);
const address = (path) => `${path}${location.search}`;

// Children that are strings become text, never markup.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== false && value !== undefined) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function keepingFocus(redraw) {
  const { id, selectionStart, selectionEnd } = document.activeElement;
  redraw();
  const same = id && byId(id);
  if (!same || same === document.activeElement) return;
  same.focus({ preventScroll: true });
  if (typeof selectionStart === "number") same.setSelectionRange(selectionStart, selectionEnd);
}

const store = (field) => (field.shared ? state.shared : (state.own[state.form.job] ??= {}));
const get = (field) => store(field)[field.name];
const fieldNamed = (name) => state.form.fields.find((field) => field.name === name);

function set(field, value) {
  if (value === undefined || value === null || value === "" || value === false) delete store(field)[field.name];
  else store(field)[field.name] = value;
}

const entered = () =>
  Object.fromEntries(
    state.form.fields.map((field) => [field.name, get(field)]).filter(([, value]) => value !== undefined),
  );

function setAll(options) {
  for (const field of state.form.fields) set(field, options[field.name]);
}

// A saved job or an example, under the question that its options belong to.
function adopt({ job, options }) {
  const forms = setup.forms.filter((form) => form.job === job);
  const holds = (form) => Object.keys(options).every((name) => form.fields.some((field) => field.name === name));
  state.form = forms.findLast((form) => form.needs in options && holds(form)) ?? forms[0];
  setAll(options);
}
