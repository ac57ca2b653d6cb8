"""Predictions and live pictures in a real JupyterLab, offline: by mouse and keyboard, narrow, and in both themes."""

import nbformat
import numpy as np
import pytest

from manyheads import toy
from tests.lab import Lesson, browser_page, learning
from tests.notebooks import blank

pytestmark = pytest.mark.full

FIVE_STEPS = "from manyheads import figures, toy\nfigures.explore_layer(toy.recorded_steps())"
HEADS = "import numpy as np\nfigures.explore_heads(np.eye(14)[np.full((12, 14), 13)])"  # all look at the last token


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder, notebook = tmp_path_factory.mktemp("lab"), blank("01_one_head")
    prediction = next(cell for cell in notebook.cells if "**Predict.**" in cell.source)
    notebook.cells = [prediction, *map(nbformat.v4.new_code_cell, (FIVE_STEPS, HEADS))]
    with browser_page() as page, learning(folder / "work", folder / "home") as server:
        nbformat.write(notebook, folder / "work" / "pictures.ipynb")
        page.set_viewport_size({"width": 700, "height": 2400})
        lesson = Lesson(page, server, "pictures.ipynb")
        page.evaluate("jupyterapp.shell.collapseLeft()")
        lesson.command("notebook:run-all-cells")
        page.locator('[data-live="heads"]').wait_for()
        lesson.photograph("pictures_at_700_px")
        yield page


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab does not reach it")


def numbers(picture, step):
    """The last table of a step."""
    table = picture.locator(f'[data-step="{step}"] > div > div > div').last
    return [float(text.replace("−", "-")) for text in table.inner_text().split()]


def test_a_predictions_answers_stay_hidden_until_a_choice_is_made(page):
    wrong, right = page.get_by_text("No. Its score stays"), page.get_by_text("Yes. It falls")
    assert not wrong.locator("visible=true").count() and not right.locator("visible=true").count()
    page.locator("summary:visible", has_text="A. It stays").click()
    assert wrong.locator("visible=true").count() and not right.locator("visible=true").count()
    tab_to(page, page.locator("summary:visible", has_text="B. It falls"))
    page.keyboard.press("Enter")
    right.locator("visible=true").wait_for()


def test_each_token_and_head_shows_its_own_numbers(page):
    picture, steps = page.locator('[data-live="steps"]'), toy.recorded_steps()
    for token, head in np.ndindex(3, 2):
        picture.get_by_role("button", name=toy.THREE_TOKENS[token]).click()
        picture.get_by_role("button", name=f"head {head}").click()
        assert numbers(picture, 4) == pytest.approx(steps.joined[token, 2 * head : 2 * head + 2], abs=0.005)
        assert numbers(picture, 6) == pytest.approx(steps.output[token], abs=0.005)


def test_the_five_steps_work_by_keyboard(page):
    picture = page.locator('[data-live="steps"]')
    picture.get_by_role("button", name="我").click()
    for name, key in (("吃", "Enter"), ("head 0", "Space")):
        tab_to(page, picture.get_by_role("button", name=name))
        page.keyboard.press(key)
    assert picture.get_by_role("button", pressed=True).all_inner_texts() == ["吃 eat", "head 0"]
    assert numbers(picture, 4) == pytest.approx(toy.recorded_steps().joined[1, :2], abs=0.005)


@pytest.mark.parametrize("kind", ["steps", "heads"])
def test_in_a_narrow_window_nothing_is_out_of_sight_or_overflows(page, kind):
    hidden = """root => [...root.querySelectorAll('div')].filter(
        e => e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1).length"""
    assert page.locator(f'[data-live="{kind}"]').evaluate(hidden) == 0


def test_jupyterlab_does_not_offer_its_news_over_the_lesson(page):
    assert not page.get_by_text("Jupyter news").count()


def test_the_pictures_follow_the_theme(page):
    colours = """() => [...document.querySelectorAll('[data-live], [data-live] [aria-pressed=false]')].map(
        e => `${getComputedStyle(e).color} on ${getComputedStyle(e).backgroundColor}`)"""
    assert set(page.evaluate(colours)) == {"rgb(34, 34, 34) on rgb(255, 255, 255)"}
    page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    page.locator('body[data-jp-theme-light="false"]').wait_for(state="attached")
    assert set(page.evaluate(colours)) == {"rgb(238, 238, 238) on rgb(17, 17, 17)"}
