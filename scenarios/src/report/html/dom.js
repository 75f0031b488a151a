// Element construction and number formatting.
/* exported getElement, createElement, createSvgElement, createWrappingLabel, splitLabel, fillSelect,
   formatNumber, sum, PALETTE, COLLATOR */
"use strict";

// Okabe and Ito's colours, which colour-blind readers can distinguish.
const PALETTE = ["#3d93d1", "#e69f00", "#009e73", "#cc79a7", "#8b949e", "#d55e00", "#8a63d2", "#b5a800"];
const COLLATOR = new Intl.Collator("en", { numeric: true });
const SMALL_NUMBER_FORMAT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const LARGE_NUMBER_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

const getElement = (id) => document.getElementById(id);
const formatNumber = (value) => (Math.abs(value) < 100 ? SMALL_NUMBER_FORMAT : LARGE_NUMBER_FORMAT).format(value);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// String children become text nodes, so users' text is never parsed as markup.
// Null attributes and children are omitted.
function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null) element.append(child);
  }
  return element;
}

function createElement(tag, attributes = {}, ...children) {
  return initializeElement(document.createElement(tag), attributes, children);
}

function createSvgElement(tag, attributes = {}, ...children) {
  return initializeElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const splitLabel = (label) => label.split(/(?<=[_.\s])/);

// A label that may wrap after "_" and ".", as the path of an axis needs to.
const createWrappingLabel = (label) => splitLabel(label).map((part) => [part, createElement("wbr")]);

// `options` is a list of [value, text].
function fillSelect(select, options) {
  select.replaceChildren();
  for (const [value, text] of options) select.add(new Option(text, value));
}
