// Renders the view from the state, and turns events into state changes.
/* global REPORT, POINTS, VARIED_AXES, PLOTTABLE_COLUMNS, FilterError, getElement, createElement, fillSelect, formatNumber,
   getColumn, getText, getTitle, isMetric, findParetoFront, sortPoints, readState, writeState, getSelectedPoints,
   selectPoint, parseFilter, renderScatter, renderScatterSelection, findPointsNear, showTooltip, toPlotPosition,
   renderDetails, renderTables, renderTableSelection, renderPrintTables, handleTableKey, setTabStop, revealRow,
   getRowPoint, initializeStaticTables, sortStaticTables, DEFAULT_STATE */

// Layout time grows with the rows in the document.
const ROWS_PER_PAGE = 100;
// In CSS pixels: the text width of a portrait page.
const PRINT_PLOT_WIDTH = 700;

const controls = getElement("controls");
const printQuery = matchMedia("print");
let state = readState();
let isPrinting = false;
// True while the newest history entry comes from typing, so that a whole filter is one entry.
let isTyping = false;
const view = { filteredPoints: [], sortedPoints: [], pagePoints: [], pageIndex: 0 };
const lastInputs = new Map();

// Runs `action` only if `inputs` differ from those of the last call with this `name`.
function runIfChanged(name, inputs, action) {
  if (lastInputs.get(name)?.every((input, index) => input === inputs[index])) return;
  lastInputs.set(name, inputs);
  action();
}

function getObjectives() {
  const keys = state.objectives === "plot" ? [state.y, state.x] : ["accuracy", ...REPORT.costKeys];
  return keys.map(getColumn).filter((column) => column && isMetric(column));
}

function filterPoints() {
  let [matchesFilter, errorMessage] = [() => false, ""];
  try {
    matchesFilter = parseFilter(state.filter);
  } catch (error) {
    if (!(error instanceof FilterError)) throw error;
    errorMessage = error.message;
  }
  getElement("filter-error").textContent = errorMessage;
  getElement("filter").ariaInvalid = Boolean(errorMessage);
  const points = POINTS.filter((point) => (!state.passing || point.status === "pass") && matchesFilter(point));
  if (!state.front) return points;
  const front = findParetoFront(points, getObjectives());
  return points.filter((point) => front.has(point));
}

const describeRowRange = (pageIndex) =>
  `rows ${formatNumber(pageIndex * ROWS_PER_PAGE + 1)}–${formatNumber(Math.min((pageIndex + 1) * ROWS_PER_PAGE, view.sortedPoints.length))}`;

function describeFront() {
  const objectives = getObjectives().map(({ key, label }) => (key === "accuracy" ? "test accuracy" : label));
  const conditions = VARIED_AXES.map(({ key }) => key).filter((key) => REPORT.conditions.includes(key));
  return `on the front of ${objectives.join(", ")}${conditions.length > 0 ? `, for each ${conditions.join(" and ")}` : ""}`;
}

function renderPage() {
  const { sortedPoints, pageIndex } = view;
  const pageCount = Math.ceil(sortedPoints.length / ROWS_PER_PAGE);
  view.pagePoints = sortedPoints.slice(pageIndex * ROWS_PER_PAGE, (pageIndex + 1) * ROWS_PER_PAGE);
  renderTables(view.pagePoints, state.sort);
  getElement("pager").hidden = pageCount < 2;
  fillSelect(getElement("page"), Array.from({ length: pageCount }, (_, index) => [index + 1, describeRowRange(index)]));
  getElement("page").value = pageIndex + 1;
  getElement("previous-page").disabled = pageIndex === 0;
  getElement("next-page").disabled = pageIndex >= pageCount - 1;

  const printedState = [state.filter && `filter “${state.filter}”`, state.passing && "passing only", pageCount > 1 && describeRowRange(pageIndex)];
  getElement("shown").replaceChildren(
    `${formatNumber(sortedPoints.length)} of ${formatNumber(POINTS.length)} points`,
    state.front ? `, ${describeFront()}` : "",
    createElement("span", { class: "print-only" }, printedState.filter(Boolean).map((text) => `; ${text}`)));
}

function render() {
  for (const control of controls.elements) {
    if (control.type === "checkbox") control.checked = Boolean(state[control.name]);
    else if (control.value !== state[control.name]) control.value = state[control.name];
  }
  const selectedPoints = getSelectedPoints(state);
  const objectiveKeys = state.front && getObjectives().map(({ key }) => key).join();
  runIfChanged("filter", [state.filter, state.passing, objectiveKeys], () => (view.filteredPoints = filterPoints()));
  runIfChanged("sort", [view.filteredPoints, state.sort], () => (view.sortedPoints = sortPoints(view.filteredPoints, state.sort)));
  const requestedPageIndex = state.page ? state.page - 1 : Math.floor(view.sortedPoints.indexOf(selectedPoints.at(-1)) / ROWS_PER_PAGE);
  view.pageIndex = Math.max(0, Math.min(requestedPageIndex, Math.ceil(view.sortedPoints.length / ROWS_PER_PAGE) - 1));

  const plotWidth = isPrinting ? PRINT_PLOT_WIDTH : getElement("plot").clientWidth;
  runIfChanged("plot", [view.filteredPoints, state.x, state.y, state.color, plotWidth], () => renderScatter(view.filteredPoints, state, plotWidth));
  renderScatterSelection(selectedPoints);
  runIfChanged("details", [state.points, state.pinned], () => renderDetails(selectedPoints, state));
  runIfChanged("page", [view.sortedPoints, view.pageIndex], renderPage);
  renderTableSelection(selectedPoints);
  runIfChanged("static tables", [state.order0, state.order1], () => sortStaticTables(state));
  renderPrintTables(isPrinting ? view.pagePoints : [], state.sort);
}

function updateState(changes, { fromTyping = false } = {}) {
  state = { ...state, ...changes };
  writeState(state, { replace: fromTyping && isTyping });
  isTyping = fromTyping;
  render();
}

function restoreState() {
  state = readState();
  isTyping = false;
  render();
  if (state.points || !state.page) revealRow(getSelectedPoints(state).at(-1));
}

// Scrolls the page only if less than this many pixels of the details are in the viewport.
const MIN_VISIBLE_DETAILS_HEIGHT = 240;

function showSelection(changes) {
  updateState({ ...changes, page: "" });
  revealRow(getSelectedPoints(state).at(-1));
  const panel = getElement("details");
  panel.scrollTop = 0;
  const { top } = panel.getBoundingClientRect();
  if (top < 0) scrollBy(0, top);
  else if (top > innerHeight - MIN_VISIBLE_DETAILS_HEIGHT) scrollBy(0, top - innerHeight + MIN_VISIBLE_DETAILS_HEIGHT);
}

function handlePlotClick(event) {
  const points = findPointsNear(toPlotPosition(event));
  if (points.length === 0) return;
  // Repeated clicks cycle through overlapping points.
  const lastIndex = state.points ? points.indexOf(getSelectedPoints(state).at(-1)) : -1;
  showSelection(selectPoint(state, points[(lastIndex + 1) % points.length]));
}

function handleTableClick({ target }) {
  const [header, row] = [target.closest("th"), target.closest("tbody tr")];
  if (header) {
    const { key } = header.dataset;
    updateState({ sort: state.sort === key ? `-${key}` : key, page: "1" });
  } else if (row) {
    showSelection(selectPoint(state, getRowPoint(row)));
    if (row.contains(document.activeElement)) row.cells[0].scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

function handleDetailsClick({ target }) {
  const page = `${view.pageIndex + 1}`;
  if (target.id === "pin") updateState({ pinned: state.pinned ? "" : "1" });
  else if ("remaining" in target.dataset) updateState({ points: target.dataset.remaining, pinned: target.id === "deselect-1" ? state.pinned : "", page });
}

function handleControlInput({ target }) {
  const value = target.type === "checkbox" ? (target.checked ? "1" : "") : target.value;
  const page = ["filter", "passing", "front", "objectives"].includes(target.name) ? "1" : state.page;
  updateState({ [target.name]: value, page }, { fromTyping: target.name === "filter" });
}

// Turns each "#N" of the findings into a link that shows point N beside the recommended point.
function linkFindings() {
  for (const paragraph of getElement("findings").children) {
    const parts = paragraph.textContent.split(/(#\d+)/).map((text, index) => {
      if (index % 2 === 0 || !POINTS[text.slice(1) - 1]) return text;
      const points = [...new Set([REPORT.recommendedId, Number(text.slice(1))])].filter(Boolean).join();
      // A long list of failed points would put a tab stop on each.
      return createElement("a", { href: `#points=${points}`, "data-points": points, tabindex: index > 5 ? -1 : null }, text);
    });
    paragraph.replaceChildren(createElement("span", {}, parts));
  }
}

function setPrinting(value) {
  isPrinting = value;
  render();
}

function initializePage() {
  const plotOptions = PLOTTABLE_COLUMNS.map((column) => [column.key, getTitle(column)]);
  fillSelect(getElement("x"), plotOptions);
  fillSelect(getElement("y"), plotOptions);
  fillSelect(getElement("color"), [["result", "result"], ...VARIED_AXES.map(({ key, label }) => [key, label])]);
  const [exampleAxis] = VARIED_AXES;
  const exampleSetting = exampleAxis ? `${exampleAxis.key}=${getText(exampleAxis, POINTS.at(-1))} ` : "";
  getElement("filter").placeholder = `Filter: ${exampleSetting}accuracy>80`;
  linkFindings();
  getElement("explorer").hidden = false;

  controls.addEventListener("input", handleControlInput);
  controls.addEventListener("submit", (event) => event.preventDefault());
  getElement("filter").addEventListener("change", () => (isTyping = false));
  getElement("reset").addEventListener("click", () => updateState(DEFAULT_STATE));
  getElement("page").addEventListener("change", ({ target }) => updateState({ page: target.value }));
  getElement("previous-page").addEventListener("click", () => updateState({ page: `${view.pageIndex}` }));
  getElement("next-page").addEventListener("click", () => updateState({ page: `${view.pageIndex + 2}` }));
  getElement("overlapping").addEventListener("change", ({ target }) => showSelection(selectPoint(state, POINTS[target.value - 1])));
  getElement("plot").addEventListener("click", handlePlotClick);
  for (const type of ["pointermove", "pointerleave"]) getElement("plot").addEventListener(type, (event) => showTooltip(event, state));
  getElement("tables").addEventListener("click", handleTableClick);
  getElement("tables").addEventListener("keydown", handleTableKey);
  getElement("tables").addEventListener("mousedown", ({ target }) => {
    const element = target.closest("th, tbody tr");
    if (element) setTabStop(element);
  });
  getElement("details").addEventListener("click", handleDetailsClick);
  getElement("findings").addEventListener("click", (event) => {
    const { points } = event.target.dataset;
    if (!points || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    showSelection({ points });
  });
  initializeStaticTables((tableIndex, columnNumber) => {
    const name = `order${tableIndex}`;
    updateState({ [name]: `${state[name] === `${columnNumber}` ? -columnNumber : columnNumber}` });
  });

  for (const type of ["popstate", "pageshow"]) addEventListener(type, restoreState);
  addEventListener("resize", render);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  printQuery.addEventListener("change", ({ matches }) => setPrinting(matches));
  restoreState();
}

initializePage();
