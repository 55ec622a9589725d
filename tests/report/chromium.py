"""What the browser tests share, beside the fixtures in conftest.py."""

from axe_playwright_python.sync_playwright import Axe

import cmreport

OVERPRINTED = """cells => cells.filter((cell) => {
  const text = new Range();
  text.selectNodeContents(cell);
  const [inner, outer] = [text.getBoundingClientRect(), cell.getBoundingClientRect()];
  return inner.width && (inner.left < outer.left - 0.5 || inner.right > outer.right + 0.5);
}).map((cell) => cell.textContent)"""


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
    found = Axe().run(page, within).response["violations"]
    return [
        (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
    ]
