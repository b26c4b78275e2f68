// The sheet, with a role over each column and a job's question beside the column that it is about.
function drawSheet(sheet) {
  const columns = (each) => JSON.stringify([each?.columns.map((column) => column.key), each?.derived]);
  const same = columns(sheet) === columns(state.sheet);
  state.sheet = sheet;
  if (!same) drawForm();
  byId("data").hidden = !sheet;
  byId("caption").textContent = sheet ? `${sheet.caption}. Check the role of each column.` : "";
  if (!sheet) return byId("sheet").replaceChildren();
  const width = sheet.columns.length;
  const head = element("tr", {}, element("th", { scope: "col" }, "Row"), sheet.columns.map(heading));
  const rows = sheet.rows.flatMap(({ number, cells, mark, hidden }) => [
    hidden > 0 &&
      element("tr", {}, element("td", { colspan: width + 1 }, `⋯ ${hidden.toLocaleString("en")} more rows`)),
    element(
      "tr",
      { class: mark },
      element("th", { scope: "row" }, `${number} ${mark}`),
      cells.map((cell) => element("td", { colspan: cells.length < width && width }, cell)),
    ),
  ]);
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, rows));
  keepingFocus(() => byId("sheet").replaceChildren(table));
}

function heading(column, place) {
  const fields = state.form.fields.filter((field) => field.column && field.name !== "ignore");
  const label = (role) => fieldNamed(role)?.label ?? role;
  const roles = column.roles.filter((role) => role !== "ignore");
  const plain = roles.length < 2 && roles.every(fieldNamed) && (state.sheet.settled || column.roles.length > 0);
  const options = [
    !plain && element("option", { selected: true, disabled: true }, roles.map(label).join(", ") || "not yet known"),
    element("option", { value: "ignore" }, "not used"),
    ...fields.map((field) =>
      element("option", { value: field.name, selected: plain && field.name === roles[0] }, field.label),
    ),
  ];
  const change = ({ target }) => assign(column, fieldNamed(target.value));
  const choice = element("select", { id: `role-${place}`, "aria-label": `Role of ${column.name}`, change }, options);
  return element("th", { scope: "col", class: roles.length > 0 && "used" }, column.name, choice);
}

function assign(column, role) {
  for (const field of column.roles.map(fieldNamed).filter((each) => each && get(each) !== undefined)) {
    const rest = field.several ? get(field).filter((name) => name.toLowerCase() !== column.key.toLowerCase()) : [];
    set(field, rest.length ? rest : undefined);
  }
  set(role, role.several ? [...(get(role) ?? []), column.key] : column.key);
  column.roles = [role.name];
  drawForm();
  changed();
}

function ask({ doubt, column, answers }) {
  const choose = (options) => () => {
    setAll(options);
    drawForm();
    changed();
    byId("result").focus({ preventScroll: true });
  };
  const buttons = answers.map(({ words, options }) =>
    element("button", { type: "button", click: choose(options) }, words[0].toUpperCase() + words.slice(1)),
  );
  const question = element(
    "div",
    { class: "question", role: "group", "aria-labelledby": "doubt" },
    element("p", { id: "doubt", role: "alert" }, doubt),
    buttons,
  );
  const place = state.sheet?.columns.findIndex((each) => each.name === column) ?? -1;
  (byId(`role-${place}`)?.parentElement ?? byId(state.sheet ? "asking" : "answer")).append(question);
  if (!document.activeElement.matches("input[type=text], textarea"))
    question.scrollIntoView({ block: "nearest", inline: "nearest" });
  return "There is a question for you.";
}
