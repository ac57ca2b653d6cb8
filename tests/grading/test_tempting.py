"""Each answer in tempting.txt is told of a fault that it has, and no right line is quoted without a faulty one."""

from pathlib import Path

import pytest

from manyheads.checking.rules.located import EITHER
from tests.grading.slip_files import verdict_on
from tests.optional import need

MARK = "  # fault"
BLOCKS = (Path(__file__).parent / "tempting.txt").read_text(encoding="utf-8").split("\n=== ")[1:]


@pytest.fixture
def numpy_answers():
    """Lesson 10's answers here are real PyTorch."""


@pytest.mark.full
@pytest.mark.parametrize("block", BLOCKS, ids=[block.partition("\n")[0] for block in BLOCKS])
def test_no_right_line_is_blamed(block):
    heading, _newline, rest = block.partition("\n")
    source, _dashes, expected = rest.rpartition("--- ")
    mistake, _newline, words = expected.partition("\n")
    if "import torch" in source:
        need("torch")
    verdict = verdict_on(heading.partition(":")[0], source.replace(MARK, ""))
    faulty = {line.removesuffix(MARK).strip() for line in source.splitlines() if line.endswith(MARK)}
    quoted = {line.removeprefix("Your line: ") for line in verdict.finding.details if line.startswith("Your line")}
    two_changes = words.strip().startswith("(2)")
    if two_changes:
        quoted |= {line.removeprefix("The line is: ") for line in verdict.finding.details}
    text = " ".join(verdict.explanation)
    assert str(verdict.mistake) == mistake and words.strip() in text
    assert not quoted or quoted & faulty
    assert (EITHER in text) == two_changes
