import os
import subprocess
import sys
import zipfile

from tests.agents_support import need_agent
from tests.support import ROOT, recorder_json


def test_the_demo_tells_the_three_scripts_apart_from_a_wheel_outside_the_checkout(tmp_path):
    need_agent("opencode")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    done = subprocess.run(
        [sys.executable, "-m", "recorder", "demo", "--out", "out"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "a script, not a model" in done.stderr
    assert "soupault.toml:" in done.stdout

    def story(session):
        later = next(score for score in session["scores"].values() if score["added"])
        return session["outcome"], session["corrections"], session["scores"]["in-scope"]["value"], later["value"]

    assert {session["model"]: story(session) for session in recorder_json("list")} == {
        "scripted/tidy": ("passed", 0, 1, 1),
        "scripted/overreach": ("passed", 0, 0, 0),
        "scripted/invents-syntax": ("passed", 1, 1, 1),
    }
    assert "scripted/overreach" in (tmp_path / "out/demo.html").read_text()
