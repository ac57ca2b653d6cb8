"""What a student can get from the files they are given, without solving the exercise, earns nothing."""

import json

import numpy as np
import pytest

from grader.marking.points import all_cases
from manyheads.checking import plain, practice
from tests.grading.grading_tools import EXERCISES, by_results, every_exercise, marked


def key(args):
    return json.dumps(plain.encode(args))


def packed(results):
    return results if len(results) > 1 else results[0]


def replaying(name):
    """Looks its arguments up in the recording. For new ones, it takes a recorded case of the same shapes."""
    cases = practice.load(name).cases

    def layout(args):
        return [arg.shape if isinstance(arg, np.ndarray) else type(arg) for arg in args]

    def replay(*args):
        known = [c for c in cases if key(c.args) == key(args)] or [c for c in cases if layout(c.args) == layout(args)]
        if known[0].expected is None:
            raise ValueError
        return packed(known[0].expected)

    return replay


@every_exercise
def test_replaying_the_recording_passes_check_and_earns_nothing(exercise):
    replay = replaying(exercise.name)
    assert by_results(exercise.name, replay)
    mark = marked(exercise, replay)
    assert (mark.status, mark.points, mark.mistake) == ("fail", 0, None)
    assert "fresh cases" in mark.message


FILLS = (np.zeros_like, np.ones_like, lambda a: np.ones_like(a) / (a.shape or [2])[-1])


@every_exercise
def test_the_right_shape_alone_earns_nothing(exercise):
    expected = {key(case.args): case.expected for case in all_cases(exercise, 0)}

    def filled(fill):
        def answer(*args):
            if (results := expected[key(args)]) is None:
                raise ValueError
            return packed([fill(result) for result in results])

        return marked(exercise, answer).points

    # The same look-up earns everything with the right numbers, so a 0 comes from the numbers and not from an error.
    assert [filled(fill) for fill in (np.copy, *FILLS)] == [exercise.points, 0, 0, 0]


@pytest.mark.parametrize("edge", [np.s_[:, 0], np.s_[:, -1], np.s_[..., 0], np.s_[..., -1]], ids=str)
def test_a_search_for_the_best_head_that_leaves_out_an_edge_earns_nothing(edge):
    def best_head(masses):
        seen = masses.copy()
        seen[edge] = 0
        return EXERCISES["best_head"].reference(seen)

    assert not by_results("best_head", best_head) and marked(EXERCISES["best_head"], best_head).points == 0
