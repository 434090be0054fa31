// node browser.cjs CHROMIUM URL SCENARIO: uses the page as a person would, and prints what it saw as JSON.
const { chromium } = require("playwright-core");

const [executablePath, url, scenario] = process.argv.slice(2);
const ROW_HEIGHT = 19;

const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const zoomed = (page) => page.locator("canvas").getAttribute("data-zoomed");
const status = (page) => page.locator(".status").textContent();

async function clickFrame(page, depth) {
  const canvas = page.locator("canvas");
  await canvas.click({ position: { x: (await canvas.boundingBox()).width * 0.5, y: depth * ROW_HEIGHT + 8 } });
  return zoomed(page);
}

async function search(page, text) {
  await page.getByRole("searchbox").fill(text);
  return page.locator(".found").textContent();
}

const scenarios = {
  async report(page) {
    const seen = { heading: await page.locator("h1").textContent(), firstScreen: [] };
    for (const selector of [".place", ".blamed", "[aria-label='What to try next']"]) {
      const box = await page.locator(selector).first().boundingBox();
      seen.firstScreen.push(box.y + box.height <= page.viewportSize().height);
    }
    seen.marks = await page.locator(".mark-label").allTextContents();
    seen.zoomed = await clickFrame(page, 1);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    seen.zoomedByKeys = await zoomed(page);
    await page.keyboard.press("Escape");
    seen.afterEscape = await zoomed(page);
    seen.retained = await search(page, "acme.memo.lookup");
    await press(page, "Allocated");
    seen.allocated = await page.locator(".found").textContent();
    await press(page, "By thread");
    seen.threadFrame = await clickFrame(page, 1);
    await press(page, "Reverse");
    seen.leafFrame = await clickFrame(page, 1);
    const table = page.getByRole("table", { name: "Classes" });
    await table.getByRole("button", { name: "Class" }).press("Enter");
    seen.sortedClasses = await table.locator("tbody td:first-child").allTextContents();
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    seen.themes = [await background()];
    await press(page, "Dark");
    seen.themes.push(await background());
    return seen;
  },

  async text(page) {
    return { text: await page.locator("main").textContent(), images: await page.locator("img").count() };
  },

  async graph(page) {
    return { zoomed: await clickFrame(page, 1), status: await status(page), found: await search(page, "memo") };
  },

  async tree(page) {
    const before = await page.locator(".tree").textContent();
    await press(page, "Reverse");
    return { before, reversed: await page.locator(".tree summary").nth(1).textContent() };
  },

  async timing(page) {
    await page.waitForSelector("canvas[data-zoomed]");
    await clickFrame(page, 1);
    return { interactiveMs: await page.evaluate(() => performance.now()) };
  },

  async screenshots(page) {
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.reload();
      await page.waitForSelector("canvas[data-zoomed]");
      await page.screenshot({ path: `${colorScheme}-top.png` });
      await page.screenshot({ path: `${colorScheme}.png`, fullPage: true });
    }
    return {};
  },
};

async function main() {
  const args = ["--disable-gpu", "--disable-quic", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, colorScheme: "light" });
    const messages = [];
    const requests = [];
    page.on("console", (message) => messages.push(message.text()));
    page.on("pageerror", (error) => messages.push(String(error)));
    page.on("dialog", (dialog) => messages.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => request.url() !== url && requests.push(request.url()));
    await page.goto(url);
    const seen = messages.length ? {} : await scenarios[scenario](page);
    console.log(JSON.stringify({ ...seen, messages, requests }));
  } finally {
    await browser.close();
  }
}

main();
