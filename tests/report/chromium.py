"""What the browser tests share, beside the fixtures in conftest.py."""

from axe_playwright_python.sync_playwright import Axe

import cmreport

OVERPRINTED = """cells => cells.filter((cell) => {
  const text = new Range();
  text.selectNodeContents(cell);
  const [inner, outer] = [text.getBoundingClientRect(), cell.getBoundingClientRect()];
  return inner.width && (inner.left < outer.left - 0.5 || inner.right > outer.right + 0.5);
}).map((cell) => cell.textContent)"""
DROP_LIKE_ROWS = """() => {
  const markup = (row) => [...row.querySelectorAll("*")].map(
    (each) => [each.tagName, each.className, each.style.color, each.getAttributeNames(), !each.textContent]
  ).join();
  for (const body of document.querySelectorAll(".data tbody")) {
    const seen = new Set();
    for (const row of [...body.rows]) {
      if (seen.has(markup(row))) row.remove();
      seen.add(markup(row));
    }
  }
}"""


def written(config, folder, *formats):
    cmreport.run(config, out=folder, formats=["html", *formats])
    return folder / "report.html"


def unfold(page):
    """Opens every fold, and waits until the tables have been fitted to the screen."""
    page.evaluate("""async () => {
      for (const fold of document.querySelectorAll("details")) fold.open = true;
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    }""")
    return page


def overprinted(page, cells):
    """The texts that are wider than their cells."""
    return page.eval_on_selector_all(cells, OVERPRINTED)


def serious_faults(page, within=None):
    """Axe's time goes on the contrast of each cell, so of rows with the same markup only one is kept."""
    page.evaluate(DROP_LIKE_ROWS)
    found = Axe().run(page, within).response["violations"]
    return [
        (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
    ]
