from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import random_codes, random_program

from wavelut.detection import area, roc
from wavelut.model.port import Port
from wavelut.model.program import OperationList, Output, Program, Sum
from wavelut.model.quantize.words.decision import Decision
from wavelut.model.quantize.words.kept import KeptPorts

SEEDED = settings(max_examples=40, deadline=None, derandomize=True, database=None)
CLASSES = "a", "b"


def two_scores(seed, offset):
    """Each score is a sum of half the results of a random Program, in steps of a quarter."""
    base = random_program(seed)
    steps, sources = OperationList(base.operations, base.ranges), [o.source for o in base.outputs]
    outputs = []
    for k, label in enumerate(CLASSES):
        total = steps.add(Sum(label, tuple(sources[k::2]), seed % 7 - 3))
        port = Port("y", 1, scale=0.25, offset=offset * k, label=label)
        outputs.append(Output.fitted(total, port, steps.ranges))
    program = Program(tuple(steps.operations), tuple(outputs))
    return program, random_codes(program, 200), [port.column for port in program.inputs]


@SEEDED
@given(st.integers(0, 999), st.sampled_from(CLASSES), st.sampled_from([0, 2.5]), st.floats(0, 1))
def test_the_logit_and_the_bit_follow_from_the_scores(seed, positive, offset, share):
    program, x, columns = two_scores(seed, offset)
    exact = Decision(positive).log_odds(program.predict(x, columns), CLASSES)
    assert np.array_equal(Decision(positive).applied(program).predict(x, columns)[:, 0], exact)
    for threshold in np.quantile(exact, share, method="nearest"), -1e15, 1e15:
        bit = Decision(positive, float(threshold)).applied(program)
        assert bit.outputs[0].port.classes[-1] == positive
        assert np.array_equal(bit.predict(x, columns)[:, 0], exact >= threshold)


@SEEDED
@given(
    st.integers(0, 999), st.integers(-4, 2), st.integers(2, 12), st.booleans(), st.integers(-9, 9)
)
def test_a_kept_port_rounds_and_saturates_a_score(seed, exponent, width, signed, steps):
    program, x, columns = two_scores(seed, 0)
    logit, scale = Decision("a").applied(program), 2.0**exponent
    port = Port("y", width, signed, scale, steps * scale, positive="a")
    spare = replace(logit.inputs[0], column="spare")
    kept = KeptPorts((spare, *logit.inputs[::-1]), (port,)).applied(logit)
    found = kept.run(np.c_[x[:, 0], x[:, ::-1]])[:, 0]
    assert np.array_equal(found, port.encode(logit.predict(x, columns)[:, 0]))


def test_the_area_under_the_roc_curve_counts_a_tie_as_half():
    random = np.random.default_rng(0)
    is_positive = random.random(300) < 0.3
    scores = random.integers(0, 6, 300) + is_positive
    margins = np.sign(scores[is_positive, None] - scores[~is_positive])
    assert np.isclose(area(*roc(scores, is_positive)), (1 + margins.mean()) / 2)
