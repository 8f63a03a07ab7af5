import numpy as np
import pandas as pd
import pytest

import wavelut

EFFECTS = {"ash": 3, "elm": -3, "oak": 0}


def table(woods, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"a": random.random(150), "wood": random.choice(woods, 150)})
    return rows.assign(y=rows.a + rows.wood.map(EFFECTS) + random.normal(0, 0.05, 150))


def test_predictions_match_labels_and_columns_by_name(tmp_path):
    table(list(EFFECTS), 0).to_csv(tmp_path / "train.csv", index=False)
    frame = table(["ash", "oak"], 1)[["y", "wood", "a"]]
    frame.to_csv(tmp_path / "test.csv", index=False)
    data, test = (wavelut.read(tmp_path / n, "y", note=print) for n in ("train.csv", "test.csv"))
    program = wavelut.quantize(wavelut.train(data), data).program
    like = wavelut.read(tmp_path / "test.csv", "y", like=data)
    assert like.categories == data.categories != test.categories
    right = program.predict(like.x, list(like.inputs))
    assert np.std(right - test.y) < 0.1
    for rows in (test.x, test.inputs), (test,), (frame,), (frame, data.inputs):
        assert (program.predict(*rows) == right).all()
    with pytest.raises(wavelut.WavelutError, match="has not seen 'fir' in 'wood'"):
        program.predict(frame.assign(wood="fir"))
    with pytest.raises(wavelut.WavelutError, match="no column 'a'"):
        program.predict(frame[["wood"]])
