// One utterance, frame by frame: busy cycles against the deadline, and FIFO occupancy against its capacity.
/* global PALETTE, createElement, createSvgElement, formatNumber, sum */
/* exported STAGE_NAMES, createTimeline */

const STAGE_NAMES = ["front end", "scoring", "search", "other"];
const TIMELINE_WIDTH = 400;
// The top and bottom of each panel, in the SVG's units.
const CYCLES_PANEL = [18, 100];
const FIFO_PANEL = [124, 164];

function explainTimeline({ frames, fifoOccupancy, fifoCapacity, dropsSamples }, deadline) {
  const lateFrameCount = frames.filter((stages) => sum(stages) > deadline).length;
  const peakOccupancy = fifoOccupancy.reduce((first, second) => Math.max(first, second), 0);
  const overflowFrame = fifoOccupancy.findIndex((occupancy) => occupancy > fifoCapacity);
  const deadlineText = lateFrameCount === 0
    ? "Every frame meets its deadline."
    : `${lateFrameCount} of ${frames.length} frames ${lateFrameCount === 1 ? "exceeds" : "exceed"} the deadline, so samples queue in the FIFO.`;
  const fifoText = overflowFrame < 0
    ? `The FIFO peaks at ${formatNumber(peakOccupancy)} of ${formatNumber(fifoCapacity)} samples${dropsSamples ? " here, but overflows on another utterance" : ", so none is dropped"}.`
    : `The FIFO overflows at frame ${overflowFrame} and samples are dropped: it needs ${formatNumber(peakOccupancy)} and has ${formatNumber(fifoCapacity)}.`;
  return createElement("p", { class: dropsSamples || overflowFrame >= 0 ? "worse" : null }, `${deadlineText} ${fifoText}`);
}

function createTimeline(timeline) {
  const { frames, stepSeconds, clockHz, fifoOccupancy, fifoCapacity } = timeline;
  const deadline = stepSeconds * clockHz;
  const frameWidth = TIMELINE_WIDTH / frames.length;
  const createPanelScale = ([top, bottom], values, limit) => {
    const maximum = values.reduce((first, second) => Math.max(first, second), limit);
    return (value) => (bottom - ((bottom - top) * value) / maximum).toFixed(1);
  };
  const cyclesToY = createPanelScale(CYCLES_PANEL, frames.map(sum), deadline);
  const samplesToY = createPanelScale(FIFO_PANEL, fifoOccupancy, fifoCapacity);
  const createArea = (values, toY, attributes) => {
    const steps = values.map((value, index) => `V${toY(value)}H${((index + 1) * frameWidth).toFixed(1)}`);
    return createSvgElement("path", { ...attributes, d: `M0 ${toY(0)}${steps.join("")}V${toY(0)}Z` });
  };
  // Cumulative areas, largest first, form the stack.
  const stageAreas = STAGE_NAMES.map((_, stage) =>
    createArea(frames.map((stages) => sum(stages.slice(0, stage + 1))), cyclesToY, { style: `fill:${PALETTE[stage]}` })).reverse();
  const frameColumns = frames.map((stages, index) => {
    const stageTexts = stages.map((cycles, stage) => `${STAGE_NAMES[stage]} ${formatNumber(cycles)}`);
    const title = `frame ${index}: ${formatNumber(sum(stages))} cycles (${stageTexts.join(", ")}); FIFO ${formatNumber(fifoOccupancy[index] ?? 0)} samples`;
    const geometry = { x: index * frameWidth, y: CYCLES_PANEL[0], width: frameWidth, height: FIFO_PANEL[1] - CYCLES_PANEL[0] };
    return createSvgElement("rect", { class: sum(stages) > deadline ? "frame late" : "frame", ...geometry }, createSvgElement("title", {}, title));
  });
  const createLimit = (y, [top], text) => [
    createSvgElement("path", { class: "budget", d: `M0 ${y}H${TIMELINE_WIDTH}` }),
    createSvgElement("text", { x: 0, y: top - 5 }, text),
  ];
  return createElement("figure", { class: "timeline" },
    createSvgElement("svg", { class: "plot", viewBox: `0 0 ${TIMELINE_WIDTH} 180`, role: "img", "aria-label": "Cycles and FIFO occupancy in each frame" },
      stageAreas,
      createArea(fifoOccupancy, samplesToY, { class: "overflow" }),
      createArea(fifoOccupancy.map((occupancy) => Math.min(occupancy, fifoCapacity)), samplesToY, { class: "occupancy" }),
      createLimit(cyclesToY(deadline), CYCLES_PANEL, `Cycles; deadline ${formatNumber(deadline)} at ${clockHz / 1e6} MHz`),
      createLimit(samplesToY(fifoCapacity), FIFO_PANEL, `FIFO occupancy; capacity ${formatNumber(fifoCapacity)} samples`),
      createSvgElement("text", { x: 0, y: 177 }, "0 s"),
      createSvgElement("text", { x: TIMELINE_WIDTH, y: 177, "text-anchor": "end" }, `${formatNumber(frames.length * stepSeconds)} s`),
      frameColumns),
    explainTimeline(timeline, deadline));
}
