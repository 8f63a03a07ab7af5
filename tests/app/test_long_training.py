"""A long training says how much is left, and an interrupt keeps the front so far."""

import numpy as np
import pytest
from command_line import contents, report_of
from tables import curved

import wavelut
from wavelut.cli import commands, main
from wavelut.model.train import progress


def interrupting_at(words):
    def say(message):
        if words in message:
            raise KeyboardInterrupt

    return say


@pytest.fixture
def table(tmp_path):
    data, path = curved(), tmp_path / "curved.csv"
    np.savetxt(path, np.c_[data.x, data.y], delimiter=",", header="a,b,c,d,y", comments="")
    return path


def test_only_a_long_training_tells_the_time_that_is_left(monkeypatch):
    now, said = [0.0], []
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    say = progress.Progress(said.append)
    for now[0], work_left in (2, 5), (12, 3), (72, 10), (80, 0):
        say("step", work_left)
    assert said == [
        "step",
        "step (up to about 30 s left)",
        "step (up to about 10 min left)",
        "step",
    ]


def test_growth_and_shrinking_report_the_time_that_is_left(monkeypatch):
    monkeypatch.setattr(progress, "LONG", 0)
    said = []
    wavelut.train(curved(), progress=said.append)
    for step in "hidden neurons", "shrinking":
        assert any(step in message and message.endswith("left)") for message in said)


def test_an_interrupt_in_python_carries_the_front_so_far():
    data = curved()
    with pytest.raises(KeyboardInterrupt) as caught:
        wavelut.train(data, progress=interrupting_at("raising the price"))
    training = caught.value.training
    assert training.best.criterion < training.simple.criterion / 5
    assert wavelut.quantize(training, data).accuracy.passed


def test_an_interrupted_command_leaves_a_model_to_go_on_from(table, monkeypatch, capsys):
    out = table.parent / "out"
    monkeypatch.setattr(commands, "say", interrupting_at("raising the price"))
    assert main(["train", str(table), "--target", "y", "-o", str(out)]) == 130
    monkeypatch.undo()
    assert main(["quantize", str(out)]) == 0
    assert "training was interrupted" in capsys.readouterr().out
    assert report_of(out)["fixed"]["rmse"] < 0.08


def test_an_interrupt_does_not_replace_a_finished_run(table, monkeypatch):
    out = table.parent / "out"
    command = ["run", str(table), "--target", "y", "--until", "generate", "-o", str(out)]
    assert main(command) == 0
    before = contents(out)
    monkeypatch.setattr(commands, "say", interrupting_at("raising the price"))
    assert main([*command, "--seed", "1"]) == 130
    assert before.items() <= contents(out).items()
    assert report_of(out / "interrupted")["seed"] == 1
