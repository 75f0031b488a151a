// Drives report.html in Chromium with real input events, and checks it against report.json.
// tests/cli/page.rs writes the reports into $UTTERSIM_REPORTS and runs this file.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const DESKTOP = { width: 1280, height: 720 };
const PHONE = { width: 390, height: 844 };
const ROWS = ".points tbody tr";

const executablePath = process.env.CHROMIUM ??
  process.env.PATH.split(path.delimiter).map((directory) => path.join(directory, "chromium")).find(existsSync);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
after(() => browser.close());

const getReportPath = (name, extension) => path.join(process.env.UTTERSIM_REPORTS, name, `report.${extension}`);
const readReport = (name) => JSON.parse(readFileSync(getReportPath(name, "json")));
const grid = readReport("grid");
const recommendedId = grid.recommendation.point;

// The test fails if the page throws or requests anything but itself.
async function openReport(context, name, { fragment = "", viewport = DESKTOP, ...options } = {}) {
  const page = await browser.newPage({ viewport, offline: true, ...options });
  const url = pathToFileURL(getReportPath(name, "html")).href;
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("request", (request) => request.url().startsWith(url) || errors.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url + fragment);
  return page;
}

const getText = (page, selector) => page.locator(selector).first().innerText();
const getRow = (page, id) => page.locator(`.points tr[data-id="${id}"]`);
const getHeader = (page, key) => page.locator(`.points th[data-key="${key}"]`).first();
const clickRow = (page, id) => getRow(page, id).locator("td").first().click();
const getPageIds = (page) => page.$$eval(ROWS, (rows) => rows.map((row) => Number(row.cells[0].textContent)));
const getSelectedIds = (page) => page.$$eval("#details h2", (headings) => headings.map((heading) => parseInt(heading.textContent.slice(1))));
const findIds = (report, predicate) => report.points.filter(predicate).map((point) => point.id);

// The ids of all rows, from the current page on.
async function getAllIds(page) {
  const ids = await getPageIds(page);
  while (await page.isEnabled("#next-page")) {
    await page.click("#next-page");
    ids.push(...(await getPageIds(page)));
  }
  return ids;
}

async function getCell(page, id, key) {
  return getRow(page, id).locator("td").nth(await getHeader(page, key).evaluate((header) => header.cellIndex));
}

// Whether the element is inside the viewport, and uncovered at both ends.
function isUncovered(locator) {
  return locator.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return [left + 3, right - 3].every((x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
  });
}

async function captureView(page) {
  const view = await page.evaluate(() => ({
    controls: [...document.querySelectorAll("input, select")].map((control) => (control.type === "checkbox" ? control.checked : control.value)),
    sortedHeaders: [...document.querySelectorAll("[aria-sort]")].map((header) => `${header.textContent} ${header.ariaSort}`),
    plot: document.querySelector("#plot svg").outerHTML,
    details: document.querySelector("#details").textContent,
    staticTables: [...document.querySelectorAll(".sortable")].map((section) => section.textContent),
  }));
  return { ...view, ids: await getPageIds(page) };
}

function computeFront(points, getLosses) {
  const lossLists = points.map(getLosses);
  const dominates = (first, second) => first.every((loss, index) => loss <= second[index]) && first.some((loss, index) => loss < second[index]);
  return points.filter((_, index) => !lossLists.some((other) => dominates(other, lossLists[index]))).map((point) => point.id);
}

const getAllLosses = (point) =>
  [-point.accuracy, point.area_mm2.total, point.energy.utterance_uj.total, point.min_clock_hz ?? Infinity, point.model_bytes];

test("reloading, sharing the URL, Back and Forward restore the view", async (context) => {
  const page = await openReport(context, "grid");
  const steps = [
    () => page.locator("#filter").pressSequentially("lanes 2"),
    () => page.check("#passing"),
    () => getHeader(page, "model_bytes").click(),
    () => getHeader(page, "model_bytes").click(),
    () => page.selectOption("#x", "min_clock_mhz"),
    () => page.selectOption("#color", "dims"),
    () => page.locator(".sortable th").nth(2).click(),
    () => page.locator(`${ROWS}[aria-selected="false"] td`).first().click(),
    () => page.check("#front"),
  ];
  const views = [await captureView(page)];
  for (const step of steps) {
    await step();
    views.push(await captureView(page));
    assert.notDeepEqual(views.at(-1), views.at(-2));
  }
  await page.reload();
  assert.deepEqual(await captureView(page), views.at(-1));
  const sharedPage = await openReport(context, "grid", { fragment: `#${page.url().split("#")[1]}` });
  assert.deepEqual(await captureView(sharedPage), views.at(-1));
  await page.goto("about:blank");
  for (const view of views.toReversed()) {
    await page.goBack();
    assert.deepEqual(await captureView(page), view);
  }
  await page.goForward();
  assert.deepEqual(await captureView(page), views[1]);
  await page.click("#reset");
  assert.deepEqual(await captureView(page), views[0]);
});

test("invalid URL parameters take their defaults", async (context) => {
  const page = await openReport(context, "grid", { fragment: "#points=99999&x=result&y=%&sort=missing&page=-1&color=3&order0=z&constructor=1" });
  assert.deepEqual(await captureView(page), await captureView(await openReport(context, "grid")));
});

test("a second point is shown beside the first, with differences", async (context) => {
  const page = await openReport(context, "grid", { fragment: "#filter=%235 %231200 %231201" });
  await clickRow(page, 5);
  await clickRow(page, 1200);
  assert.deepEqual(await getSelectedIds(page), [5, 1200]);
  const [first, second] = [grid.points[4], grid.points[1199]];
  const getCells = (key) => page.locator(`#details [data-key="${key}"] td`).allInnerTexts();
  const [firstSize, secondSize, difference] = await getCells("model_bytes");
  assert.deepEqual([firstSize, secondSize], [first, second].map((point) => point.model_bytes.toLocaleString("en-US")));
  assert.ok(difference.startsWith(`+${(second.model_bytes - first.model_bytes).toLocaleString("en-US")} (+`), difference);
  assert.deepEqual(await getCells("dims"), ["7", "15", "differs"]);
  assert.equal(await page.locator("#details .timeline").count(), 2);
  const memoryTotals = page.locator("#details section", { hasText: "Memory, bytes" }).locator("tbody tr").first();
  assert.deepEqual(await memoryTotals.locator("td").allInnerTexts(), await getCells("ram_bytes"));

  await page.click("#pin");
  await clickRow(page, 1201);
  assert.deepEqual(await getSelectedIds(page), [5, 1201]);
  await page.getByLabel("Deselect #5").click();
  assert.deepEqual(await getSelectedIds(page), [1201]);
});

test("the Pareto front is that of the displayed metrics, among the filtered points", async (context) => {
  const page = await openReport(context, "grid");
  await page.check("#front");
  assert.deepEqual(await getAllIds(page), computeFront(grid.points, getAllLosses));
  assert.match(await getText(page, "#shown"), /test accuracy/);

  await page.fill("#filter", "lanes 4 clock_hz>=14MHz");
  const subset = grid.points.filter(({ settings }) => settings.lanes === 4 && settings.clock_hz >= 14e6);
  const expectedIds = computeFront(subset, getAllLosses);
  assert.ok(expectedIds.some((id) => !grid.points[id - 1].pareto), "the subset's front must differ from the whole front");
  assert.deepEqual(await getAllIds(page), expectedIds);

  await page.selectOption("#objectives", "plot");
  await page.selectOption("#x", "area_mm2");
  assert.deepEqual(await getAllIds(page), computeFront(subset, (point) => [-point.accuracy, point.area_mm2.total]));
});

test("each condition has its own Pareto front", async (context) => {
  const report = readReport("conditions");
  const page = await openReport(context, "conditions", { fragment: "#front=1" });
  const fronts = Map.groupBy(report.points, (point) => point.settings.snr_db).values().flatMap((points) => computeFront(points, getAllLosses));
  assert.deepEqual(new Set(await getPageIds(page)), new Set(fronts));
  assert.match(await getText(page, "#shown"), /for each snr_db/);
});

test("the headline agrees with its row, margins are beside it, and upgrades name broken budgets", async (context) => {
  const page = await openReport(context, "grid");
  assert.match(await getText(page, "#findings p"), new RegExp(`^Build #${recommendedId} `));
  assert.equal(await (await getCell(page, recommendedId, "result")).innerText(), "pass (recommended)");
  assert.equal(await (await getCell(page, recommendedId, "basis")).innerText(), "verified");
  assert.ok(await isUncovered(page.locator("#margins table")));
  assert.match(await getText(page, "#margins"), /clock[^]*model size\s+12,000 bytes[^]*latency/);

  const upgradeId = grid.recommendation.upgrades.find((id) => !grid.points[id - 1].passed);
  const link = page.locator("#findings").getByRole("link", { name: `#${upgradeId}`, exact: true });
  assert.match(await page.locator("#findings p", { hasText: `#${upgradeId} ` }).innerText(), /breaks model size/);
  await link.click();
  assert.deepEqual(await getSelectedIds(page), [recommendedId, upgradeId]);
  assert.match(await (await getCell(page, upgradeId, "result")).innerText(), /^fail: model size/);
});

for (const viewport of [DESKTOP, PHONE]) {
  test(`at ${viewport.width} px, accuracy and the minimised cost are in view, and # stays while scrolling`, async (context) => {
    const page = await openReport(context, "grid", { viewport });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await page.locator("#tables").scrollIntoViewIfNeeded();
    for (const key of ["id", "accuracy", "energy_uj"]) assert.ok(await isUncovered(await getCell(page, recommendedId, key)), key);
    await page.locator("#tables .scroll").evaluate((scroller) => (scroller.scrollLeft = scroller.scrollWidth));
    assert.ok(await isUncovered(await getCell(page, recommendedId, "id")));
    assert.ok(await isUncovered(getRow(page, recommendedId).locator("td").last()));
  });

  test(`at ${viewport.width} px, clicking a row or a dot brings its details into view`, async (context) => {
    const page = await openReport(context, "grid", { viewport, fragment: "#page=1" });
    await getRow(page, 90).evaluate((row) => row.cells[0].scrollIntoView());
    await clickRow(page, 90);
    assert.equal((await getSelectedIds(page)).at(-1), 90);
    assert.ok(await isUncovered(page.locator("#details h2").last()));

    await page.reload();
    await page.click("#reset");
    const dot = page.locator("#plot [data-point]").last();
    await dot.evaluate((element) => element.scrollIntoView({ block: "end" }));
    const { x, y, width, height } = await dot.boundingBox();
    await page.mouse.click(x + width / 2, y + height / 2 - 1);
    assert.match(page.url(), /points=/);
    assert.ok(await isUncovered(page.locator("#details h2").last()));
  });
}

test("every one of a stack of dots can be selected", async (context) => {
  const page = await openReport(context, "grid", { fragment: "#filter=%231 %232 %233&x=model_bytes" });
  assert.equal(await page.locator("#plot [data-point]").count(), 1);
  const selectedIds = new Set();
  for (let click = 0; click < 3; click++) {
    await page.locator("#plot [data-point]").click({ force: true });
    selectedIds.add((await getSelectedIds(page)).at(-1));
  }
  assert.deepEqual(selectedIds, new Set([1, 2, 3]));
  assert.match(await getText(page, "#overlap"), /^3 points overlap/);
  await page.selectOption("#overlapping", "1");
  assert.equal((await getSelectedIds(page)).at(-1), 1);
});

test("filters select exactly the matching points", async (context) => {
  const page = await openReport(context, "grid");
  const headline = await getText(page, "#findings p");
  const accuracies = [...new Set(grid.points.map((point) => point.accuracy))].sort();
  const threshold = Math.round(1000 * accuracies[1]) / 10;
  const cases = [
    ["lanes 0", ({ settings }) => settings.lanes === 0],
    [`accuracy>${threshold}`, (point) => point.accuracy > accuracies[1]],
    [`Accuracy <= ${threshold} %`, (point) => point.accuracy <= accuracies[1]],
    ["#183", (point) => point.id === 183],
    ["#18, #183", (point) => point.id === 18 || point.id === 183],
    ["＃１８３", (point) => point.id === 183],
    ["# > 1290", (point) => point.id > 1290],
    ["dims=7 lanes=2|4 mixtures != 1", ({ settings }) => settings.dims === 7 && settings.lanes > 0 && settings.mixtures !== 1],
    ["dims 15, fifo_steps 2, clock_hz 8 MHz", ({ settings }) => settings.dims === 15 && settings.fifo_steps === 2 && settings.clock_hz === 8e6],
    ["model size<12,000 fifo 3", (point) => point.model_bytes < 12000 && point.settings.fifo_steps === 3],
    ["model>30KiB", (point) => point.model_bytes > 30720],
    ["clock<7.5", (point) => (point.min_clock_hz ?? Infinity) < 7.5e6],
    ["verified", (point) => point.verified],
    ["result=pass", (point) => point.passed],
    [headline.match(/#.*?\)/)[0], (point) => point.id === recommendedId],
  ];
  for (const [filter, predicate] of cases) {
    await page.fill("#filter", filter);
    const expectedIds = findIds(grid, predicate);
    assert.ok(expectedIds.length > 0 && expectedIds.length < grid.points.length, filter);
    assert.deepEqual(await getAllIds(page), expectedIds, filter);
  }
  for (const [filter, message] of [["lames=2", /No column is named “lames”/], ["area<big", /needs a number/], ["lanes=", /needs a value/]]) {
    await page.fill("#filter", filter);
    assert.match(await getText(page, "#filter-error"), message);
  }
});

test("sorting uses exact values across pages", async (context) => {
  const page = await openReport(context, "grid", { fragment: "#sort=-energy_uj&page=1" });
  const getEnergy = (point) => point.energy.utterance_uj.total;
  assert.deepEqual(await getAllIds(page), grid.points.toSorted((first, second) => getEnergy(second) - getEnergy(first)).map(({ id }) => id));
});

test("the table is one tab stop, and the focus is never covered", async (context) => {
  const page = await openReport(context, "grid", { fragment: "#page=1" });
  const focused = page.locator(":focus");
  const isInTable = () => page.evaluate(() => Boolean(document.activeElement.closest(".points")));
  await page.focus("#reset");
  await page.keyboard.press("Tab");
  assert.ok(await isInTable());
  for (const key of ["End", "PageUp", "PageUp", "PageUp", "Home", "ArrowDown"]) {
    await page.keyboard.press(key);
    assert.ok(await isUncovered(focused.locator("td").first()), key);
  }
  assert.equal(await focused.locator("td").first().evaluate((cell) => getComputedStyle(cell).outlineStyle), "solid");
  await page.keyboard.press("Enter");
  assert.equal((await getSelectedIds(page)).at(-1), 2);

  for (const key of ["ArrowUp", "ArrowUp", "End", ...Array(18).fill("ArrowLeft")]) await page.keyboard.press(key);
  assert.ok(await isUncovered(focused));
  await page.keyboard.press("Enter");
  assert.equal(await focused.getAttribute("aria-sort"), "ascending");
  assert.ok(await isUncovered(focused));
  await page.keyboard.press("Tab");
  assert.ok(!(await isInTable()));
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Shift+Tab");
  assert.equal(await focused.getAttribute("id"), "reset");
});

for (const name of ["grid", "comparisons", "study"]) {
  test(`the ${name} report prints in legible type`, async (context) => {
    const page = await openReport(context, name);
    const pdf = await page.pdf({ format: "A4" });
    const words = [...execFileSync("pdftotext", ["-bbox", "-", "-"], { input: pdf, maxBuffer: Infinity }).toString()
      .matchAll(/xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</g)];
    // A word's box is about 1.16 times its font size; a rotated word's height is its width.
    const heights = words.filter((match) => match[5].length > 2).map((match) => match[4] - match[2]);
    assert.ok(heights.length > 50 && Math.min(...heights) / 1.16 >= 7.5, `${Math.min(...heights)}`);
    if (name === "study") return;
    await page.emulateMedia({ media: "print" });
    await page.locator("#print-tables table").first().waitFor();
    const getKeys = (selector) => page.$$eval(selector, (headers) => headers.map((header) => header.dataset.key));
    assert.deepEqual(new Set(await getKeys("#print-tables th")), new Set(await getKeys(".points th")));
  });
}

test("the timeline shows whether the FIFO absorbs late frames", async (context) => {
  const droppingId = findIds(grid, (point) => point.drops_samples && point.settings.fifo_steps === 2)[0];
  const page = await openReport(context, "grid", { fragment: `#points=${droppingId},${recommendedId}` });
  const [dropping, recommended] = await page.locator(".timeline").all();
  assert.match(await dropping.innerText(), /exceed the deadline.*overflows at frame \d+/);
  assert.ok((await dropping.locator(".late").count()) > 0);
  assert.match(await recommended.innerText(), /peaks at [\d,]+ of [\d,]+ samples/);
  const getOverflowHeight = async (timeline) =>
    (await timeline.locator(".overflow").boundingBox()).height - (await timeline.locator(".occupancy").boundingBox()).height;
  assert.ok((await getOverflowHeight(dropping)) > 0);
  assert.equal(await getOverflowHeight(recommended), 0);
});

test("a failed point shows its error, and names stay text", async (context) => {
  const page = await openReport(context, "errors");
  assert.equal(await page.title(), "</script><i> · uttersim");
  await clickRow(page, 2);
  assert.ok((await getText(page, "#details")).includes(readReport("errors").points[1].error));
  assert.match(await getText(page, "#legend"), /1 not plotted/);
  assert.equal(await page.locator("i").count(), 0);
  await page.check("#front");
  assert.deepEqual(await getPageIds(page), [1]);
});

test("a report with no measured point opens", async (context) => {
  const page = await openReport(context, "only-errors", { fragment: "#sort=result" });
  assert.deepEqual(await getPageIds(page), [1]);
  assert.match(await getText(page, "#details"), /Could not be measured/);
  await page.click("#plot");
});

test("with no passing point the nearest is shown with its broken budget", async (context) => {
  const page = await openReport(context, "infeasible");
  const nearestId = readReport("infeasible").recommendation.point;
  assert.match(await getText(page, "#findings p"), new RegExp(`^No point meets the budgets. The nearest is #${nearestId} `));
  assert.match(await (await getCell(page, nearestId, "result")).innerText(), /^fail: clock/);
  assert.match(await getText(page, "#margins"), /clock.*-\d/);
  assert.doesNotMatch(await getText(page, "#explorer"), /recommended/);
  await page.check("#passing");
  assert.equal(await getText(page, "#tables"), "No point matches.");
});

test("each comparison has a table with its own axes", async (context) => {
  const page = await openReport(context, "comparisons");
  assert.deepEqual(await page.locator("#tables h2").allInnerTexts(), ["Mixtures", "Speech unit"]);
  assert.deepEqual(await page.$$eval(".points th:nth-child(4)", (headers) => headers.map((header) => header.dataset.key)), ["mixtures", "lanes"]);
  await clickRow(page, 2);
  assert.match(await getText(page, "#details"), /Paired accuracy difference of #2/);
  await getHeader(page, "id").click();
  assert.deepEqual(await getPageIds(page), [2, 1, 5, 4, 3]);
  await page.fill("#filter", "speech unit");
  assert.deepEqual(await getPageIds(page), [5, 4, 3]);
});

test("20,000 points make a small file and a small document", async (context) => {
  assert.ok(statSync(getReportPath("large", "html")).size < 12e6);
  const page = await openReport(context, "large");
  assert.equal(await getText(page, "#shown"), "20,000 of 20,000 points");
  assert.ok((await page.evaluate(() => document.querySelectorAll("*").length)) < 20_000);
  await page.check("#front");
  const frontSize = findIds(readReport("large"), (point) => point.pareto).length;
  assert.ok((await getText(page, "#shown")).startsWith(`${frontSize.toLocaleString("en-US")} of`));
  await page.fill("#filter", "#19999");
  assert.deepEqual(await getPageIds(page), [19999]);
});

test("without JavaScript the findings, a plot and the best points are shown", async (context) => {
  const page = await openReport(context, "grid", { javaScriptEnabled: false });
  for (const selector of ["#findings", "#margins", "noscript svg", "noscript table"]) assert.ok(await page.isVisible(selector), selector);
});

test("a study has a table and a plot for each figure, and fits a phone", async (context) => {
  const page = await openReport(context, "study", { viewport: PHONE });
  const { name, figures } = readReport("study");
  assert.equal(await getText(page, "h1"), name);
  for (const selector of ["table", "svg"]) assert.equal(await page.locator(selector).count(), figures.length);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});
