// Decodes the JSON that data.rs embeds, and answers queries about the points.
/* global getElement, COLLATOR */
/* exported REPORT, COLUMNS, POINTS, GROUPS, VARIED_AXES, getColumn, getText, getValue, getTitle, isMetric,
   describePoint, getDetails, getError, findParetoFront, sortPoints, rankCells */

const REPORT = JSON.parse(getElement("data").textContent);
const COLUMNS = REPORT.columns;
const POINTS = REPORT.points.map(([status, baselineId, valueIndices], index) =>
  ({ id: index + 1, index, status, baselineId, valueIndices }));

const getColumn = (key) => COLUMNS.find((column) => column.key === key);
const getCell = (column, point) => column?.cells[column.indices[point.index]];
const getText = (column, point) => getCell(column, point)?.[0] ?? "-";
// Null if the point has no such value, or an infinite one.
const getValue = (column, point) => getCell(column, point)?.[1] ?? null;
const getTitle = ({ label, unit }) => (unit ? `${label}, ${unit}` : label);
const isMetric = (column) => column.kind === "cost" || column.kind === "benefit";

const VARIED_AXES = COLUMNS.filter((column) => column.kind === "axis" && column.cells.length > 1);

// One table for each comparison. Accuracy and the minimised cost lead, so they fit any screen.
const GROUPS = (() => {
  const leadingColumns = ["accuracy", REPORT.minimisedKey].map(getColumn).filter(Boolean);
  let startIndex = 0;
  return REPORT.groups.map(({ title, pointCount, variedAxes }) => {
    const points = POINTS.slice(startIndex, (startIndex += pointCount));
    const axes = variedAxes.map(getColumn);
    // A comparison has no recommendation; its result is the difference from its baseline.
    const promotedColumns = REPORT.recommendedId === null ? [getColumn("difference")] : [];
    const otherColumns = COLUMNS.filter((column) => column.kind !== "axis");
    const columns = [...new Set([...leadingColumns, ...axes, ...promotedColumns, ...otherColumns])]
      .filter((column) => points.some((point) => getCell(column, point)));
    const group = { title, axes, columns };
    const conditionAxes = REPORT.conditions.map(getColumn);
    for (const point of points) {
      point.group = group;
      // Points compete on a Pareto front only within one comparison and under the same conditions.
      point.frontKey = [startIndex, ...conditionAxes.map((axis) => axis?.indices[point.index])].join();
    }
    return group;
  });
})();

function describePoint(point) {
  const settings = point.group.axes
    .filter((axis) => getCell(axis, point))
    .map((axis) => `${axis.label} ${getText(axis, point)}`)
    .join(", ");
  return [GROUPS.length > 1 ? point.group.title : "", settings].filter(Boolean).join(": ");
}

const parseSharedValues = (point) => point.valueIndices.map((index) => JSON.parse(REPORT.sharedValues[index]));
const getError = (point) => parseSharedValues(point)[0];

// `point.status` must not be "error".
function getDetails(point) {
  const [chip, timeline, fifoOccupancy, confusions, stages, memory, area, energy, listening, idle, ...checks] =
    parseSharedValues(point);
  const [clockHz, fifoCapacity, dropsSamples, modelRegion] = chip;
  const [utterance, stepSeconds, frames] = timeline;
  return {
    modelRegion,
    confusions,
    timeline: { utterance, stepSeconds, frames, clockHz, fifoOccupancy, fifoCapacity, dropsSamples },
    breakdowns: { stages, memory, area, energy, listening, idle },
    checks: checks.map(([key, name, isBroken, [limit, value, margin]]) => ({ key, name, isBroken, limit, value, margin })),
  };
}

// The points that no other point with their `frontKey` dominates: at least as good in all of `columns`, and better in one.
function findParetoFront(points, columns) {
  const getLoss = (column, point) => {
    const value = getValue(column, point);
    return value === null ? Infinity : column.kind === "benefit" ? -value : value;
  };
  const compareLosses = (first, second) => {
    const index = first.findIndex((loss, index) => loss !== second[index]);
    return index < 0 ? 0 : first[index] - second[index];
  };
  const front = new Set();
  const measuredPoints = points.filter((point) => point.status !== "error");
  for (const members of Map.groupBy(measuredPoints, (point) => point.frontKey).values()) {
    const candidates = members.map((point) => ({ point, losses: columns.map((column) => getLoss(column, point)) }));
    // In lexicographic order only an earlier candidate can dominate, and then one on the front does too.
    candidates.sort((first, second) => compareLosses(first.losses, second.losses));
    const frontLosses = [];
    for (const { point, losses } of candidates) {
      // Recent entries are the most similar, so they are the most likely to dominate.
      const match = frontLosses.findLast((other) => other.every((loss, index) => loss <= losses[index]));
      if (!match) frontLosses.push(losses);
      if (!match || compareLosses(match, losses) === 0) front.add(point);
    }
  }
  return front;
}

// The rank of each of `column.cells`: numbers in order, then text. A missing cell has none.
function rankCells({ cells }) {
  const sortedCells = cells.filter(Boolean).sort(([firstText, firstValue], [secondText, secondValue]) =>
    (firstValue ?? Infinity) - (secondValue ?? Infinity) || COLLATOR.compare(firstText, secondText));
  const ranks = new Map(sortedCells.map((cell, rank) => [cell, rank]));
  return cells.map((cell) => ranks.get(cell));
}

// Sorts within each group. `order` is a column's key or "id", with a leading "-" to descend. Missing cells go last.
function sortPoints(points, order) {
  const sign = order.startsWith("-") ? -1 : 1;
  const column = getColumn(order.replace(/^-/, ""));
  const ranks = column && rankCells(column);
  const getRank = (point) => (column ? sign * (ranks[column.indices[point.index]] ?? sign * ranks.length) : sign * point.id);
  return [...Map.groupBy(points, (point) => point.group).values()]
    .flatMap((members) => members.sort((first, second) => getRank(first) - getRank(second)));
}
