// The details panel: one selected point, or two side by side with their differences.
/* global REPORT, COLUMNS, PALETTE, STAGE_NAMES, VARIED_AXES, getElement, createElement, createWrappingLabel, formatNumber,
   sum, getColumn, getText, getValue, getTitle, isMetric, describePoint, getDetails, getError, createTimeline */
/* exported renderDetails */

const PRIMARY_KEYS = [...new Set(["accuracy", REPORT.minimisedKey, ...REPORT.costKeys, "ram_bytes", "latency_ms"])];
const POWER_COMPONENTS = ["core", "speech unit", "memory", "waiting", "leakage"];
// The key in `getDetails(point).breakdowns`, the title, and the names of the components.
const BREAKDOWNS = [
  ["stages", "Mean cycles per frame", STAGE_NAMES],
  ["memory", "Memory, bytes", ["firmware", "acoustic model", "word network and tables", "working RAM", "padding and unused stack"]],
  ["area", "Estimated area, mm²", ["core", "speech unit", "SRAM", "ROM or flash"]],
  ["energy", "Estimated energy per utterance, µJ", POWER_COMPONENTS],
  ["listening", "Estimated listening power, mW", POWER_COMPONENTS],
  ["idle", "Estimated idle power, mW", POWER_COMPONENTS],
];

const getSign = (value) => (value < 0 ? "−" : "+");
const createRow = (label, cells, attributes = {}) =>
  createElement("tr", attributes, createElement("th", { scope: "row" }, label), cells);

const listIds = (points) => points.map((point) => `#${point.id}`);
const listComparisonHeaders = (points) => (points.length > 1 ? ["", ...listIds(points), "difference"] : []);

function createDetailsTable(headers, rows) {
  const headerRow = createElement("tr", {}, headers.map((text) => createElement("th", { scope: "col" }, text)));
  return createElement("table", {}, headers.length > 0 ? createElement("thead", {}, headerRow) : null, createElement("tbody", {}, rows));
}

// The second value minus the first: in points for a percentage, otherwise with the relative change. Empty for one value.
function createDifferenceCell(values, { kind, unit }) {
  if (values.length < 2) return null;
  if (values.includes(null)) return createElement("td", {}, "-");
  const difference = values[1] - values[0];
  if (difference === 0) return createElement("td", { class: "muted" }, "same");
  const [sign, magnitude] = [getSign(difference), Math.abs(difference)];
  const percentage = (100 * magnitude) / values[0];
  const relativeChange = values[0] ? ` (${sign}${formatNumber(percentage < 10 ? Number(percentage.toPrecision(2)) : Math.round(percentage))}%)` : "";
  const text = unit === "%" ? `${sign}${magnitude.toFixed(1)} points` : `${sign}${formatNumber(magnitude)}${relativeChange}`;
  return createElement("td", { class: difference < 0 === (kind === "cost") ? "better" : "worse" }, text);
}

function createColumnRows(points, columns) {
  return columns.filter((column) => points.some((point) => getText(column, point) !== "-")).map((column) => {
    const texts = points.map((point) => getText(column, point));
    const cells = texts.map((text) => createElement("td", {}, text));
    if (isMetric(column)) cells.push(createDifferenceCell(points.map((point) => getValue(column, point)), column));
    else if (points.length > 1) cells.push(createElement("td", { class: "muted" }, texts[0] === texts[1] ? "same" : column.kind === "axis" ? "differs" : ""));
    return createRow(createWrappingLabel(getTitle(column)), cells, { "data-key": column.key });
  });
}

// The report has a paired interval only between a point and its baseline.
function describePairedDifference(points) {
  if (points.length < 2) return null;
  const point = points.find((candidate, index) => candidate.baselineId === points[1 - index].id);
  if (!point) return createElement("p", { class: "muted" }, "The accuracy difference of this pair is not tested for significance.");
  const text = getText(getColumn("difference"), point);
  const significance = text.includes("~") ? " Not statistically significant." : "";
  return createElement("p", { class: "muted" }, `Paired accuracy difference of #${point.id} (95%): ${text.replace(" ~", "")}.${significance}`);
}

function createBudgetTable(points, details) {
  const rows = details[0].checks.map(({ key, name }) => {
    const checks = details.map((entry) => entry.checks.find((check) => check.key === key));
    const limits = [...new Set(checks.map((check) => check.limit))].join(" / ");
    const cells = checks.map(({ isBroken, value, margin }) =>
      createElement("td", { class: isBroken ? "worse" : null, title: value }, isBroken ? "✗ " : "", margin));
    return createRow(name, [createElement("td", {}, limits), cells]);
  });
  return createDetailsTable(["budget", "limit", ...(points.length > 1 ? listIds(points).map((id) => `${id} margin`) : ["margin"])], rows);
}

// A stacked bar for each point, on one scale, and the components as a table.
function createBreakdown(points, details, [key, title, componentNames]) {
  const valueLists = details.map((entry) => entry.breakdowns[key]);
  const totals = valueLists.map(sum);
  const bars = valueLists.map((values, pointIndex) => createElement("div", { class: "bar", title: `#${points[pointIndex].id}` },
    values.map((value, index) => createElement("span", { style: `background:${PALETTE[index]};width:${(100 * value) / Math.max(...totals)}%` }))));
  const createValueRow = (label, values) =>
    createRow(label, [values.map((value) => createElement("td", {}, formatNumber(value))), createDifferenceCell(values, { kind: "cost" })]);
  const rows = componentNames.map((name, index) => {
    const values = valueLists.map((list) => list[index]);
    const swatch = createElement("span", { class: "swatch", style: `background:${PALETTE[index]}` });
    return values.some(Boolean) ? createValueRow([swatch, name], values) : null;
  });
  if (key === "memory") {
    rows.push(createRow("model stored in", [details.map((entry) => createElement("td", {}, entry.modelRegion)), points.length > 1 ? createElement("td") : null]));
  }
  return createElement("section", {}, createElement("h3", {}, title), bars, createDetailsTable(listComparisonHeaders(points), [createValueRow("total", totals), rows]));
}

function createConfusionList(point, { confusions }) {
  const entries = confusions.map((entry) => createElement("span", { class: "legend-entry" }, `${entry.said} → ${entry.heard ?? "no answer"} ×${entry.count}`));
  return createElement("section", {}, createElement("h3", {}, `Most confused words of #${point.id}`), createElement("p", {}, entries.length > 0 ? entries : "None."));
}

function createPointHeader(point, index, points, state) {
  const createButton = (id, attributes, text) => createElement("button", { id, type: "button", ...attributes }, text);
  const pinAttributes = { "aria-pressed": Boolean(state.pinned), title: `Keep #${point.id} when selecting other points` };
  return createElement("header", {},
    createElement("h2", {}, `#${point.id} `, createElement("span", { class: `result ${point.status}` }, getText(getColumn("result"), point))),
    index === 0 ? createButton("pin", pinAttributes, "Pin") : null,
    state.points ? createButton(`deselect-${index}`, { "data-remaining": points[1 - index]?.id ?? "", "aria-label": `Deselect #${point.id}` }, "×") : null,
    createElement("p", {}, describePoint(point)),
    point.status === "error" ? createElement("p", { class: "worse" }, `Could not be measured: ${getError(point)}`) : null);
}

function createMeasurementSections(points) {
  const details = points.map(getDetails);
  const differingAxes = VARIED_AXES.filter((axis) => new Set(points.map((point) => getText(axis, point))).size > 1);
  const primaryColumns = [...PRIMARY_KEYS.map(getColumn), ...differingAxes];
  const otherColumns = COLUMNS.filter((column) => !primaryColumns.includes(column) && !["result", "difference"].includes(column.key));
  return [
    createElement("section", {}, createDetailsTable(listComparisonHeaders(points), createColumnRows(points, primaryColumns)), describePairedDifference(points)),
    createElement("section", {}, createBudgetTable(points, details)),
    points.map((point, index) => createElement("section", {},
      createElement("h3", {}, `Worst frame of #${point.id}: utterance ${details[index].timeline.utterance}`),
      createTimeline(details[index].timeline))),
    BREAKDOWNS.map((breakdown) => createBreakdown(points, details, breakdown)),
    points.map((point, index) => createConfusionList(point, details[index])),
    createElement("section", {}, createElement("h3", {}, "Other settings and metrics"), createDetailsTable(listComparisonHeaders(points), createColumnRows(points, otherColumns))),
    createElement("section", {}, createElement("h3", {}, "Export, from this report's directory"),
      createElement("pre", {}, points.map(({ id }) => `uttersim export-design . --point ${id} --out design-${id}`).join("\n"))),
  ];
}

function renderDetails(points, state) {
  const measuredPoints = points.filter((point) => point.status !== "error");
  const panel = getElement("details");
  const focusedId = panel.contains(document.activeElement) ? document.activeElement.id : null;
  panel.classList.toggle("open", Boolean(state.points));
  panel.replaceChildren(...[
    points.map((point, index) => createPointHeader(point, index, points, state)),
    points.length === 1 && createElement("p", { class: "muted screen-only" }, "Select another row or dot to compare."),
    measuredPoints.length > 0 && createMeasurementSections(measuredPoints),
  ].flat(Infinity).filter(Boolean));
  if (focusedId) (getElement(focusedId) ?? getElement("pin")).focus({ preventScroll: true });
}
