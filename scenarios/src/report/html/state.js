// The view state. The URL's fragment is its only store, so reloading, sharing and Back all restore it.
/* global REPORT, POINTS, COLUMNS, VARIED_AXES, getColumn, isMetric */
/* exported DEFAULT_STATE, PLOTTABLE_COLUMNS, readState, writeState, getSelectedPoints, selectPoint */

const PLOTTABLE_COLUMNS = [
  ...COLUMNS.filter(isMetric),
  ...VARIED_AXES.filter(({ cells }) => cells.every((cell) => cell === null || cell[1] !== null)),
];

// Every value is a string; "" is false or unset.
const DEFAULT_STATE = {
  filter: "",
  passing: "",
  front: "",
  objectives: "all",
  x: REPORT.minimisedKey,
  y: "accuracy",
  color: "result",
  sort: "id",
  // Unset: the page that contains the last selected point.
  page: "",
  // One or two ids. Unset: the recommended point.
  points: "",
  // Set: selecting a point keeps the first one.
  pinned: "",
  // The order of each static table, by its index: a column number, negative to descend.
  order0: "",
  order1: "",
};

const isPlottable = (key) => PLOTTABLE_COLUMNS.includes(getColumn(key));
const STATE_VALIDATORS = {
  objectives: (value) => value === "plot",
  x: isPlottable,
  y: isPlottable,
  color: (key) => VARIED_AXES.includes(getColumn(key)),
  sort: (order) => order === "-id" || getColumn(order.replace(/^-/, "")),
  page: (value) => /^[1-9]\d*$/.test(value),
  points: (value) => /^\d+(,\d+)?$/.test(value) && value.split(",").every((id) => POINTS[id - 1]),
};

// A parameter that is invalid, as in the URL of another report, takes its default.
function readState() {
  const state = { ...DEFAULT_STATE };
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    if (Object.hasOwn(state, name) && (!STATE_VALIDATORS[name] || STATE_VALIDATORS[name](value))) state[name] = value;
  }
  return state;
}

function writeState(state, { replace }) {
  const changedEntries = Object.entries(state).filter(([name, value]) => value !== DEFAULT_STATE[name]);
  const fragment = new URLSearchParams(changedEntries).toString().replaceAll("%2C", ",");
  if (fragment === location.hash.slice(1)) return;
  history[replace ? "replaceState" : "pushState"](null, "", location.href.split("#")[0] + (fragment && `#${fragment}`));
}

function getSelectedPoints(state) {
  if (state.points) return [...new Set(state.points.split(",").map((id) => POINTS[id - 1]))];
  return [POINTS[REPORT.recommendedId - 1] ?? POINTS.find((point) => point.status !== "error") ?? POINTS[0]].filter(Boolean);
}

// Returns the state changes that show `point` beside the last selected or the pinned point, or alone if it is already shown.
function selectPoint(state, point) {
  const selectedPoints = getSelectedPoints(state);
  if (selectedPoints.includes(point)) {
    return { points: `${point.id}`, pinned: point === selectedPoints[0] ? state.pinned : "" };
  }
  return { points: `${selectedPoints.at(state.pinned ? 0 : -1).id},${point.id}` };
}
