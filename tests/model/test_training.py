import json

import numpy as np
from networks import random_quantizer

from wavelut.model.core import Core
from wavelut.model.port import Port
from wavelut.model.reloadable.design import Design, Rule
from wavelut.model.training import Round, Training


def reread(thing):
    return json.loads(json.dumps(thing.to_json()))


def test_renamed_fields_keep_their_stored_keys():
    quantizer, _ = random_quantizer(0, True)
    program = quantizer.unpolished(quantizer.narrowest(1e-2))
    core = Core(program, quantizer.point, np.arange(3), np.ones(1), 0.0, 0.5, 0.25, None)
    stored = reread(core)
    assert stored["rise"] == 0.25
    assert {"doubt", "optimism"} <= stored["point"].keys()
    back = Core.from_json(stored)
    assert (back.program, back.error_increase, reread(back)) == (program, 0.25, stored)


def test_a_training_without_rounds_of_growth_opens_and_its_rows_stay_indices():
    point = random_quantizer(0, True)[0].point
    stored = reread(Training(point, (point,), np.arange(0), 5, np.ones(2), (Round(1, 2, 0.5),)))
    assert stored.pop("growth") == [{"hidden": 1, "synapses": 2, "criterion": 0.5}]
    back = Training.from_json(stored)
    assert (back.growth, back.validation.dtype, back.class_weights.dtype) == ((), np.int64, float)


def test_a_design_with_a_whole_steepness_keeps_its_identity():
    rule = Rule(("weight", "centre"), ((-9, 9), (0, 9)), ((1, 4),), 0, (20, 1e-5))
    ports = (Port("x", 16, True),)
    design = Design("rasp", 8, 10, 1, ports, ports, ((0, 0),), (((0, 5),),), 1, rule)
    assert Design.from_json(reread(design)).identity == design.identity
