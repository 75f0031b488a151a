// The tables of points, their keyboard navigation, and the sorting of the static tables.
/* global REPORT, POINTS, COLLATOR, getElement, createElement, createWrappingLabel, splitLabel, getText, getDetails */
/* exported renderTables, renderTableSelection, renderPrintTables, handleTableKey, setTabStop, revealRow,
   getRowPoint, initializeStaticTables, sortStaticTables */

// The characters of 8.5 pt type, with padding, that fit across a portrait A4 or Letter page.
const PRINT_LINE_CHARACTERS = 104;
const ROWS_PER_PAGE_KEY = 10;

const getRowPoint = (row) => POINTS[row.dataset.id - 1];
const listRows = () => [...getElement("tables").querySelectorAll("tbody tr")];
const isLeftAligned = (column) => column.kind !== "cost" && column.kind !== "benefit" && column.cells.every((cell) => !cell || cell[1] === null);

function createHeaderCell(column, order) {
  const { key, label, unit } = column;
  const note = [unit, key === REPORT.minimisedKey && "minimised", REPORT.conditions.includes(key) && "condition"].filter(Boolean).join(", ");
  const attributes = {
    scope: "col",
    class: key !== "id" && isLeftAligned(column) ? "text" : null,
    "data-key": key,
    "aria-sort": { [key]: "ascending", [`-${key}`]: "descending" }[order] ?? null,
    title: `Sort. In filters: ${key}`,
  };
  return createElement("th", attributes, createWrappingLabel(label), createElement("small", {}, note));
}

function createPointTable(columns, points, order) {
  const alignments = columns.map((column) => (isLeftAligned(column) ? "text" : null));
  const rows = points.map((point) => {
    const brokenKeys = point.status === "fail" ? getDetails(point).checks.filter((check) => check.isBroken).map((check) => check.key) : [];
    const cells = columns.map((column, index) =>
      createElement("td", { class: brokenKeys.includes(column.key) ? "worse" : alignments[index] }, getText(column, point)));
    const className = point.id === REPORT.recommendedId && REPORT.meetsBudgets ? `${point.status} recommended` : point.status;
    return createElement("tr", { class: className, "data-id": point.id }, createElement("td", {}, `${point.id}`), cells);
  });
  const headerCells = [{ key: "id", label: "#" }, ...columns].map((column) => createHeaderCell(column, order));
  return createElement("table", {}, createElement("thead", {}, createElement("tr", {}, headerCells)), createElement("tbody", {}, rows));
}

// Each table has one tab stop, on a row or a header cell.
function setTabStop(element) {
  element.closest("table").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  element.tabIndex = 0;
}

function renderTables(points, order) {
  const container = getElement("tables");
  const oldScrollers = new Map([...container.querySelectorAll(".scroll")].map((scroller) => [scroller.dataset.title, scroller]));
  const scrollOffsets = new Map(oldScrollers.entries().map(([title, scroller]) => [title, scroller.scrollLeft]));
  const focusedHeader = document.activeElement.closest("#tables th");
  container.replaceChildren();
  for (const [group, members] of Map.groupBy(points, (point) => point.group)) {
    const table = Object.assign(createPointTable(group.columns, members, order), { className: "points", role: "grid", ariaLabel: group.title, ariaMultiSelectable: true });
    const scroller = createElement("div", { class: "scroll", "data-title": group.title }, table);
    container.append(createElement("h2", { hidden: REPORT.recommendedId === null ? null : "" }, group.title), scroller);
    setTabStop(table.tBodies[0].rows[0]);
    if (scrollOffsets.get(group.title)) scroller.scrollLeft = scrollOffsets.get(group.title);
    if (focusedHeader && oldScrollers.get(group.title)?.contains(focusedHeader)) {
      const header = table.tHead.rows[0].cells[focusedHeader.cellIndex];
      setTabStop(header);
      header.focus({ preventScroll: true });
    }
  }
  if (points.length === 0) container.append(createElement("p", { class: "empty" }, "No point matches."));
}

function renderTableSelection(selectedPoints) {
  for (const row of listRows()) row.ariaSelected = selectedPoints.includes(getRowPoint(row));
}

// Scrolls the point's table, but not the page, to its row.
function revealRow(point) {
  const row = listRows().find((candidate) => getRowPoint(candidate) === point);
  if (!row) return;
  const scroller = row.closest(".scroll");
  const isVisible = row.offsetTop >= scroller.scrollTop + row.closest("table").tHead.offsetHeight &&
    row.offsetTop + row.offsetHeight <= scroller.scrollTop + scroller.clientHeight;
  if (!isVisible) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 3;
  setTabStop(row);
}

// Up and Down move between rows and the header, Left and Right along the header; Enter and Space activate.
function handleTableKey(event) {
  const { target, key } = event;
  const table = target.closest("table");
  if (!table || !target.matches("tr, th") || event.altKey || event.ctrlKey || event.metaKey) return;
  const [headerCells, isHeader] = [table.tHead.rows[0].cells, target.matches("th")];
  const rows = table.matches(".points") ? table.tBodies[0].rows : [];
  const getRow = (index) => rows[Math.max(0, Math.min(rows.length - 1, index))];
  const rowIndex = target.sectionRowIndex;
  const destinations = isHeader
    ? { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling, Home: headerCells[0], End: headerCells[headerCells.length - 1], ArrowDown: rows[0] }
    : {
      ArrowUp: rows[rowIndex - 1] ?? headerCells[0],
      ArrowDown: getRow(rowIndex + 1),
      PageUp: getRow(rowIndex - ROWS_PER_PAGE_KEY),
      PageDown: getRow(rowIndex + ROWS_PER_PAGE_KEY),
      Home: rows[0],
      End: getRow(Infinity),
    };
  const destination = destinations[key];
  if (key === "Enter" || key === " ") {
    event.preventDefault();
    target.click();
  } else if (destination) {
    event.preventDefault();
    setTabStop(destination);
    destination.focus({ preventScroll: true });
    (destination.cells?.[0] ?? destination).scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

// Splits each table by columns into tables that fit the paper, so that the browser does not shrink the type.
function renderPrintTables(points, order) {
  const container = getElement("print-tables");
  container.replaceChildren();
  for (const [group, members] of Map.groupBy(points, (point) => point.group)) {
    const columnLists = [];
    let remainingCharacters = 0;
    for (const column of group.columns) {
      const texts = [...splitLabel(column.label), "minimised", ...members.map((point) => getText(column, point))];
      const characterCount = Math.min(36, Math.max(...texts.map((text) => text.length))) + 1;
      if (characterCount > remainingCharacters) {
        columnLists.push([]);
        remainingCharacters = PRINT_LINE_CHARACTERS - 8;
      }
      columnLists.at(-1).push(column);
      remainingCharacters -= characterCount;
    }
    columnLists.forEach((columns, index) => container.append(
      createElement("h2", {}, `${group.title}, part ${index + 1} of ${columnLists.length}`),
      createPointTable(columns, members, order)));
  }
}

const STATIC_TABLES = [...document.querySelectorAll(".sortable table")].map((table) => ({ table, rows: [...table.tBodies[0].rows] }));

// `onSort(tableIndex, columnNumber)` is called when a header is activated.
function initializeStaticTables(onSort) {
  STATIC_TABLES.forEach(({ table }, tableIndex) => {
    setTabStop(table.tHead.rows[0].cells[0]);
    table.addEventListener("keydown", handleTableKey);
    table.tHead.addEventListener("click", ({ target }) => target.matches("th") && onSort(tableIndex, target.cellIndex + 1));
  });
}

function sortStaticTables(state) {
  STATIC_TABLES.forEach(({ table, rows }, tableIndex) => {
    const order = Number(state[`order${tableIndex}`]) || 0;
    const columnIndex = Math.abs(order) - 1;
    for (const header of table.tHead.rows[0].cells) {
      header.ariaSort = header.cellIndex !== columnIndex ? null : order > 0 ? "ascending" : "descending";
    }
    const getCellText = (row) => row.cells[columnIndex]?.textContent ?? "";
    const getCellNumber = (row) => Number(getCellText(row).replaceAll(/[,×]/g, ""));
    table.tBodies[0].append(...rows.toSorted((first, second) =>
      Math.sign(order) * (getCellNumber(first) - getCellNumber(second) || COLLATOR.compare(getCellText(first), getCellText(second)))));
  });
}
