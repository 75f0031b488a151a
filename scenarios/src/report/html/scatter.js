// The scatter plot of the filtered points, drawn at the size of its container so that text keeps its size.
/* global REPORT, PALETTE, getElement, createElement, createSvgElement, fillSelect, getColumn, getText, getValue,
   getTitle, isMetric, describePoint, findParetoFront, rankCells */
/* exported renderScatter, renderScatterSelection, findPointsNear, showTooltip, toPlotPosition */

// In pixels: points this close to the pointer, or to each other, count as overlapping.
const HIT_RADIUS = 9;
const OVERLAP_RADIUS = 4;
// Above this count the dots are smaller, and only the front has error bars.
const DENSE_POINT_COUNT = 100;
const TICK_FORMAT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 });

// The [x, y] of each plotted point, in drawing order.
let plotPositions = new Map();

function computeTicks(low, high, maxCount, isLogarithmic) {
  const listRoundValues = (digits) => Array.from({ length: 30 }, (_, power) => digits.map((digit) => digit * 10 ** (power - 15))).flat();
  if (isLogarithmic) {
    const tickLists = [[1, 2, 5], [1, 3], [1]].map((digits) => listRoundValues(digits).filter((tick) => tick >= low && tick <= high));
    return tickLists.find((ticks) => ticks.length <= maxCount) ?? tickLists.at(-1);
  }
  const step = listRoundValues([1, 2, 5]).find((candidate) => (high - low) / candidate <= maxCount);
  const firstMultiple = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - firstMultiple + 1 }, (_, index) => (firstMultiple + index) * step);
}

// Logarithmic where `values` span more than a factor of 10.
function createScale(column, values, [startPixel, endPixel], tickSpacing) {
  const minimum = values.reduce((first, second) => Math.min(first, second));
  const maximum = values.reduce((first, second) => Math.max(first, second));
  const isLogarithmic = column.unit !== "%" && minimum > 0 && maximum > 10 * minimum;
  const padding = 0.05 * (maximum - minimum || Math.abs(maximum) || 1);
  const [low, high] = isLogarithmic ? [minimum / 1.15, maximum * 1.15] : [minimum - padding, maximum + padding];
  const transform = isLogarithmic ? Math.log : (value) => value;
  const pixelsPerUnit = (endPixel - startPixel) / (transform(high) - transform(low));
  return {
    toPixel: (value) => Math.round(10 * (startPixel + pixelsPerUnit * (transform(value) - transform(low)))) / 10,
    ticks: computeTicks(low, high, Math.max(3, Math.abs(endPixel - startPixel) / tickSpacing), isLogarithmic)
      .filter((tick) => column.unit !== "%" || tick <= 100),
    title: getTitle(column) + (isLogarithmic ? " (log scale)" : "") + (REPORT.synthetic && column.unit === "%" ? " (synthetic speech)" : ""),
  };
}

function getAccuracyInterval(point) {
  return getText(getColumn("interval"), point).split("–").map(Number);
}

// Returns the legend's [label, colour] pairs, and a function from a point to its colour.
function createColorScale(column) {
  if (column.kind !== "axis") return [[], () => null];
  const ranks = rankCells(column);
  const valueCount = column.cells.filter(Boolean).length;
  const getColor = (rank) => {
    if (rank === undefined) return "var(--muted)";
    return valueCount <= PALETTE.length ? PALETTE[rank] : `oklch(0.68 0.15 ${Math.round(270 - (240 * rank) / (valueCount - 1))})`;
  };
  const stride = Math.ceil(valueCount / PALETTE.length);
  const entries = column.cells
    .map((cell, index) => [cell?.[0], ranks[index]])
    .filter(([, rank]) => rank % stride === 0 || rank === valueCount - 1)
    .sort(([, first], [, second]) => first - second)
    .map(([text, rank]) => [`${column.label} ${text}`, getColor(rank)]);
  return [entries, (point) => getColor(ranks[column.indices[point.index]])];
}

function createLegendEntry(label, tag, attributes) {
  const geometry = tag === "circle" ? { cx: 9, cy: 7, r: 4.5 } : { d: "M0 7h18" };
  const symbol = createSvgElement("svg", { class: "plot", viewBox: "0 0 18 14", "aria-hidden": true }, createSvgElement(tag, { ...geometry, ...attributes }));
  return createElement("span", { class: "legend-entry" }, symbol, label);
}

function createAxes(xScale, yScale, { left, right, top, bottom }) {
  const createLabel = (attributes, text) => createSvgElement("text", { "text-anchor": "middle", ...attributes }, text);
  return [
    xScale.ticks.map((tick) => [
      createSvgElement("path", { class: "grid", d: `M${xScale.toPixel(tick)} ${top}V${bottom}` }),
      createLabel({ x: xScale.toPixel(tick), y: bottom + 16 }, TICK_FORMAT.format(tick)),
    ]),
    yScale.ticks.map((tick) => [
      createSvgElement("path", { class: "grid", d: `M${left} ${yScale.toPixel(tick)}H${right}` }),
      createLabel({ x: left - 6, y: yScale.toPixel(tick) + 4, "text-anchor": "end" }, TICK_FORMAT.format(tick)),
    ]),
    createLabel({ x: (left + right) / 2, y: bottom + 36 }, xScale.title),
    createLabel({ x: -(top + bottom) / 2, y: 13, transform: "rotate(-90)" }, yScale.title),
  ];
}

// A staircase for each comparison and condition, on the dominated side of its front.
function createFrontPaths(front, xColumn) {
  const sign = xColumn.kind === "cost" ? 1 : -1;
  return [...Map.groupBy(front, (point) => point.frontKey).values()].map((members) => {
    const positions = members.map((point) => plotPositions.get(point)).sort(([first], [second]) => sign * (first - second));
    const commands = positions.map(([x, y], index) => (index === 0 ? `M${x} ${y}` : `H${x}V${y}`));
    return createSvgElement("path", { class: "front", d: commands.join("") });
  });
}

function renderScatter(filteredPoints, state, width) {
  const [xColumn, yColumn] = [state.x, state.y].map(getColumn);
  const points = filteredPoints.filter((point) => point.status !== "error" && getValue(xColumn, point) !== null && getValue(yColumn, point) !== null);
  plotPositions = new Map();
  if (points.length === 0) {
    getElement("plot").replaceChildren(createElement("p", { class: "empty" }, "No point to plot."));
    getElement("legend").replaceChildren();
    return;
  }
  const height = Math.round(Math.min(420, Math.max(280, 0.42 * width)));
  const frame = { left: 62, right: width - 14, top: 14, bottom: height - 42 };
  const isDense = points.length > DENSE_POINT_COUNT;
  const front = isMetric(xColumn) && isMetric(yColumn) ? [...findParetoFront(points, [xColumn, yColumn])] : [];
  const intervalPoints = state.y !== "accuracy" ? [] : isDense ? front : points;
  const listValues = (column) => [...points.map((point) => getValue(column, point)), ...(column.limit === null ? [] : [column.limit])];
  const xScale = createScale(xColumn, listValues(xColumn), [frame.left, frame.right], 70);
  const yScale = createScale(yColumn, [...listValues(yColumn), ...intervalPoints.flatMap(getAccuracyInterval)], [frame.bottom, frame.top], 34);

  const getLayer = (point) => (point.id === REPORT.recommendedId ? 2 : Number(point.status === "pass"));
  for (const point of points.sort((first, second) => getLayer(first) - getLayer(second) || second.id - first.id)) {
    plotPositions.set(point, [xScale.toPixel(getValue(xColumn, point)), yScale.toPixel(getValue(yColumn, point))]);
  }
  // Only the top point of each 2 px cell is drawn. Hit testing uses `plotPositions`, which has them all.
  const visiblePoints = new Map(plotPositions.entries().map(([point, [x, y]]) => [(x >> 1) * height + (y >> 1), point]));
  const [colorEntries, getColor] = createColorScale(getColumn(state.color));
  const dots = [...visiblePoints.values()].sort((first, second) => getLayer(first) - getLayer(second)).map((point) => {
    const [cx, cy] = plotPositions.get(point);
    const color = getColor(point);
    return createSvgElement("circle", { class: point.status, "data-point": point.id, cx, cy, r: isDense ? 3 : 5, style: color && `--dot:${color}` });
  });
  const intervalCommands = new Set(intervalPoints.map((point) => {
    const [low, high] = getAccuracyInterval(point).map(yScale.toPixel);
    return `M${plotPositions.get(point)[0]} ${low}V${high}`;
  }));
  const budgetCommands = [
    xColumn.limit === null ? "" : `M${xScale.toPixel(xColumn.limit)} ${frame.top}V${frame.bottom}`,
    yColumn.limit === null ? "" : `M${frame.left} ${yScale.toPixel(yColumn.limit)}H${frame.right}`,
  ].join("");
  const recommendedPosition = plotPositions.get(points.find((point) => point.id === REPORT.recommendedId));

  getElement("plot").replaceChildren(
    createSvgElement("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yColumn.label} against ${xColumn.label}` },
      createAxes(xScale, yScale, frame),
      createSvgElement("path", { class: "interval", d: [...intervalCommands].join("") }),
      createSvgElement("path", { class: "budget", d: budgetCommands }),
      createFrontPaths(front, xColumn),
      dots,
      recommendedPosition ? createSvgElement("circle", { class: "chosen", cx: recommendedPosition[0], cy: recommendedPosition[1], r: 10 }) : null,
      createSvgElement("g", { id: "plot-selection" })),
    createElement("div", { id: "tooltip", hidden: "" }));

  const neutralStyle = colorEntries.length > 0 ? "--dot:var(--ink)" : null;
  const omittedCount = filteredPoints.length - points.length;
  getElement("legend").replaceChildren(...[
    createLegendEntry("passes", "circle", { class: "pass", style: neutralStyle }),
    createLegendEntry("fails", "circle", { class: "fail", style: neutralStyle }),
    ...colorEntries.map(([label, color]) => createLegendEntry(label, "circle", { class: "pass", style: `--dot:${color}` })),
    recommendedPosition && createLegendEntry(REPORT.meetsBudgets ? "recommended" : "nearest", "circle", { class: "chosen" }),
    front.length > 0 && createLegendEntry("front of these axes", "path", { class: "front" }),
    budgetCommands && createLegendEntry("budget", "path", { class: "budget" }),
    intervalPoints.length > 0 && createLegendEntry("95% interval", "path", { class: "interval", d: "M9 0v14" }),
    omittedCount > 0 && createElement("span", { class: "legend-entry" }, `${omittedCount} not plotted: no value`),
  ].filter(Boolean));
}

// The points that overlap the dot nearest to `position`, topmost first.
function findPointsNear(position) {
  const measureDistance = ([x1, y1], [x2, y2]) => Math.hypot(x1 - x2, y1 - y2);
  let [nearestPosition, nearestDistance] = [null, HIT_RADIUS];
  for (const candidate of plotPositions.values()) {
    const distance = measureDistance(candidate, position);
    if (distance <= nearestDistance) [nearestPosition, nearestDistance] = [candidate, distance];
  }
  if (!nearestPosition) return [];
  // Subpixel offsets are invisible, so they do not override the drawing order.
  const getPixelDistance = (point) => Math.floor(measureDistance(plotPositions.get(point), nearestPosition));
  return [...plotPositions.keys().filter((point) => getPixelDistance(point) < OVERLAP_RADIUS)]
    .reverse()
    .sort((first, second) => getPixelDistance(first) - getPixelDistance(second));
}

function toPlotPosition({ clientX, clientY }) {
  const matrix = getElement("plot").querySelector("svg")?.getScreenCTM();
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(matrix?.inverse());
  return [x, y];
}

// Marks the selected points, and lists the points that overlap the last of them.
function renderScatterSelection(selectedPoints) {
  const markers = selectedPoints.filter((point) => plotPositions.has(point)).flatMap((point, index) => {
    const [x, y] = plotPositions.get(point);
    const isRightHalf = x > getElement("plot-selection").ownerSVGElement.viewBox.baseVal.width / 2;
    return [
      createSvgElement("circle", { cx: x, cy: y, r: 6.5 }),
      createSvgElement("text", { x: x + (isRightHalf ? -12 : 12), y: y + (index === 0 ? -4 : 14), "text-anchor": isRightHalf ? "end" : "start" }, `#${point.id}`),
    ];
  });
  getElement("plot-selection")?.replaceChildren(...markers);
  const lastPoint = selectedPoints.at(-1);
  const overlappingPoints = plotPositions.has(lastPoint) ? findPointsNear(plotPositions.get(lastPoint)) : [];
  // It keeps its space, so that the table does not move under the pointer.
  getElement("overlap").style.visibility = overlappingPoints.length < 2 ? "hidden" : "";
  getElement("overlap-count").textContent = `${overlappingPoints.length} points overlap at #${lastPoint?.id}:`;
  overlappingPoints.sort((first, second) => first.id - second.id);
  fillSelect(getElement("overlapping"), overlappingPoints.map((point) => [point.id, `#${point.id} ${point.status}: ${describePoint(point)}`]));
  getElement("overlapping").value = lastPoint?.id;
}

function showTooltip(event, state) {
  const tooltip = getElement("tooltip");
  if (!tooltip) return;
  const [point, ...otherPoints] = event.type === "pointermove" && event.pointerType === "mouse" ? findPointsNear(toPlotPosition(event)) : [];
  tooltip.hidden = !point;
  getElement("plot").classList.toggle("over-point", Boolean(point));
  if (!point) return;
  const values = [state.y, state.x].map(getColumn).map((column) => `${column.label} ${getText(column, point)} ${column.unit}`.trim());
  tooltip.replaceChildren(
    createElement("b", {}, `#${point.id} `), describePoint(point),
    createElement("div", {}, values.join(", ")),
    createElement("div", { class: "muted" }, getText(getColumn("result"), point), otherPoints.length > 0 ? `; ${otherPoints.length} more here` : null));
  const bounds = getElement("plot").getBoundingClientRect();
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX - bounds.left + 14, bounds.width - tooltip.offsetWidth))}px`;
  tooltip.style.top = `${event.clientY - bounds.top + 16}px`;
}
