// The filter language, which docs/report.md describes.
/* global COLUMNS, GROUPS, isMetric */
/* exported parseFilter, FilterError */

class FilterError extends Error {}

const ID_COLUMN = { key: "id", label: "#", unit: "" };
const COMPARATORS = {
  "<": (value, operand) => value < operand,
  "<=": (value, operand) => value <= operand,
  ">": (value, operand) => value > operand,
  ">=": (value, operand) => value >= operand,
};
const UNIT_FACTORS = { k: 1e3, m: 1e6, hz: 1, khz: 1e3, mhz: 1e6, ghz: 1e9, b: 1, kb: 1e3, kib: 2 ** 10, mb: 1e6, mib: 2 ** 20 };
// An operator, a quoted string, or a word. A comma separates tokens unless it groups the digits of a number.
const TOKEN_PATTERN = /[<>!=]=|[<>=]|"[^"]*"?|(?:[^\s,<>=!"]|!(?!=)|(?<=\d),(?=\d{3}(?!\d)))+/g;

// NFKC also maps full-width input to ASCII, and "²" to "2".
const normalizeText = (text) =>
  text.normalize("NFKC").toLowerCase().replaceAll("μ", "u").replaceAll("≤", "<=").replaceAll("≥", ">=").replaceAll("≠", "!=");
const isOperator = (token) => /^([<>!=]=|[<>=])$/.test(token);
const unquote = (token) => token.replaceAll('"', "");

// By key or label; or else by one word of a key, metrics first.
function findColumn(name) {
  const hasName = ({ key, label, unit }) => [key, label, `${label} ${unit}`].some((text) => normalizeText(text) === name);
  const hasWord = ({ key }) => `_${normalizeText(key).replaceAll(".", "_")}_`.includes(`_${name.replaceAll(/[. ]/g, "_")}_`);
  return [ID_COLUMN, ...COLUMNS].find(hasName) ?? COLUMNS.filter(isMetric).find(hasWord) ?? COLUMNS.find(hasWord);
}

// A number with an optional unit, converted to the unit of `column`. NaN if `text` is not one.
function parseQuantity(text, column) {
  const [, digits, unit] = text.replaceAll(/[,_]/g, "").match(/^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(.*)$/) ?? [];
  const columnUnit = normalizeText(column.unit);
  if (unit === "" || unit === columnUnit) return Number(digits);
  return (digits * UNIT_FACTORS[unit]) / (UNIT_FACTORS[columnUnit] ?? 1);
}

// Evaluates `testCell(text, value)` once for each distinct cell.
function createPredicate(column, testCell) {
  if (column === ID_COLUMN) return (point) => testCell(`${point.id}`, point.id);
  const results = column.cells.map((cell) => (cell ? testCell(normalizeText(cell[0]), cell[1]) : testCell("-", null)));
  return (point) => results[column.indices[point.index]];
}

// Equality matches the exact or the displayed value. `operand` may list alternatives, separated by "|".
function createEqualityTest(column, operand) {
  const alternatives = operand.split("|").map((text) => [text, parseQuantity(text, column)]);
  return (cellText, value) => alternatives.some(([text, quantity]) =>
    cellText === text || value === quantity ||
    (column.kind !== "axis" && [cellText.split(/:? /)[0].replaceAll(",", "")].some((word) => word === text || Number(word) === quantity)));
}

function parseComparison(column, operator, operand) {
  const compare = COMPARATORS[operator];
  if (!compare) {
    const isEqual = createEqualityTest(column, operand);
    return createPredicate(column, (text, value) => isEqual(text, value) === (operator !== "!="));
  }
  const quantity = parseQuantity(operand, column);
  if (Number.isNaN(quantity)) throw new FilterError(`${column.label} ${operator} needs a number, not “${operand}”.`);
  return createPredicate(column, (_, value) => value !== null && compare(value, quantity));
}

// A number matches a whole cell or an id; other text matches any part of a cell or of a comparison's title.
function parseSearchTerm(term) {
  const alternatives = term.split("|").filter(Boolean);
  const testCell = (cellText) => alternatives.some((text) =>
    (/^[\d.,]+$/.test(text) ? cellText.replaceAll(",", "") === text.replaceAll(",", "") : cellText.includes(text)));
  const predicates = [ID_COLUMN, ...COLUMNS].map((column) => createPredicate(column, testCell));
  const matchingGroups = GROUPS.length > 1 ? GROUPS.filter((group) => testCell(normalizeText(group.title))) : [];
  return (point) => matchingGroups.includes(point.group) || predicates.some((predicate) => predicate(point));
}

// Consumes `NAME OPERATOR VALUE` or `NAME VALUE` from the start of `tokens`. A name may be several words.
function takeComparison(tokens) {
  for (let wordCount = Math.min(4, tokens.length - 1); wordCount > 0; wordCount--) {
    const column = findColumn(tokens.slice(0, wordCount).map(unquote).join(" "));
    if (!column) continue;
    const hasOperator = isOperator(tokens[wordCount]);
    let endIndex = wordCount + (hasOperator ? 2 : 1);
    if (endIndex > tokens.length) throw new FilterError(`${column.label} ${tokens.at(-1)} needs a value.`);
    let operand = unquote(tokens[endIndex - 1]);
    const operandWithUnit = `${operand} ${tokens[endIndex]}`;
    if (!Number.isNaN(parseQuantity(operandWithUnit, column))) [operand, endIndex] = [operandWithUnit, endIndex + 1];
    const isValue = !Number.isNaN(parseQuantity(operand.split("|")[0], column)) ||
      column.cells?.some((cell) => cell && operand.split("|").includes(normalizeText(cell[0])));
    if (!hasOperator && !isValue) continue;
    const operator = hasOperator ? tokens[wordCount] : "=";
    tokens.splice(0, endIndex);
    return { column, operator, predicate: parseComparison(column, operator, operand) };
  }
  return null;
}

// Returns a predicate on points, or throws a FilterError. Equalities on one column are alternatives; all other terms must hold.
function parseFilter(filter) {
  // The second replacement accepts a point as the headline names it: "#3 (dims 15, lanes 0)".
  const tokens = normalizeText(filter).replaceAll(/(#\d+) \((.*)\):?/g, "$1 $2").replaceAll(/(?<![^\s,])#\s*(?=\d)/g, " id=").match(TOKEN_PATTERN) ?? [];
  const clauses = new Map();
  const addPredicate = (key, predicate) => clauses.set(key, [...(clauses.get(key) ?? []), predicate]);
  while (tokens.length > 0) {
    const comparison = takeComparison(tokens);
    if (comparison) {
      const { column, operator, predicate } = comparison;
      addPredicate(operator === "=" || operator === "==" ? column : predicate, predicate);
    } else if (isOperator(tokens[0])) {
      throw new FilterError(`${tokens[0]} needs a column name before it.`);
    } else if (isOperator(tokens[1])) {
      throw new FilterError(`No column is named “${tokens[0]}”. The columns are ${COLUMNS.map(({ key }) => key).join(", ")}.`);
    } else {
      const predicate = parseSearchTerm(unquote(tokens.shift()));
      addPredicate(predicate, predicate);
    }
  }
  const alternativeLists = [...clauses.values()];
  return (point) => alternativeLists.every((alternatives) => alternatives.some((predicate) => predicate(point)));
}
