"""Take the manual's pictures again: pytest tests/manual/take_pictures.py"""

from io import BytesIO

from PIL import Image

from tests.manual.tutorial import followed
from tests.support.processes import CHECKOUT


def save(name, picture):
    """With few colours a screenshot is much smaller."""
    small = Image.open(BytesIO(picture)).convert("RGB").quantize(256, dither=Image.Dither.NONE)
    small.save(CHECKOUT / f"docs/images/{name}.png", optimize=True)


def test_the_overview(command, serve, new_page):
    command("demo").check_returncode()
    page = new_page(viewport={"width": 1280, "height": 1000})
    page.goto(serve().url, wait_until="networkidle")
    save("overview", page.screenshot())


def test_the_tutorial(tmp_path, new_page):
    with followed(tmp_path) as dashboard:
        page = new_page(viewport={"width": 1200, "height": 800})
        page.goto(dashboard, wait_until="networkidle")
        save("finding", page.locator(".finding").first.screenshot())
        page.get_by_role("link", name="See where").click()
        page.wait_for_load_state("networkidle")
        save("where", page.screenshot())
