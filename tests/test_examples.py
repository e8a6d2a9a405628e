"""Every example script runs, and saves the pictures that it names."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    pictures = set(re.findall(r"\w+\.png", script.read_text()))
    assert {path.name for path in tmp_path.iterdir()} == pictures
    assert capsys.readouterr().out or pictures
