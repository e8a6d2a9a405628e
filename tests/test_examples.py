"""Every example script runs, and the pictures that it saves are not blank."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [script.name])
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    pictures = list(tmp_path.glob("*.png"))
    assert bool(pictures) == ("savefig" in script.read_text())
    assert all(plt.imread(picture).std() > 0.01 for picture in pictures)
    assert capsys.readouterr().out or pictures
