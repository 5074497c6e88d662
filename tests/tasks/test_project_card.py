"""The stand-ins for Soupault and Jingoo that judge the project-card task."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support import ROOT

TASK = ROOT / "tasks" / "project-card"
jingoo = runpy.run_path(TASK / "tests" / "jingoo.py")
load_toml = runpy.run_path(TASK / "tests" / "small_toml.py")["loads"]


def render(template):
    return jingoo["render"](template, e={"tags": "Python, C++,CUDA", "topics": ["a", "b"]})


def each(expression, shown="t"):
    return "{% for t in " + expression + " %}[{{" + shown + "}}]{% endfor %}"


# What Jingoo 1.5.4 itself gave for these templates.
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (each('e.tags:split(",")'), jingoo["ParseError"]),
        (each('e.tags.split(",")'), jingoo["RenderError"]),
        (each('e.tags | split(",")'), "[Python][ C++][CUDA]"),
        (each('split(",", e.tags)'), "[Python][ C++][CUDA]"),
        (each('e.tags | split(",")', "t | trim"), "[Python][C++][CUDA]"),
        ("{{e.tag}}", ""),
        (each("e.tags"), "".join(f"[{character}]" for character in "Python, C++,CUDA")),
        (each('e.tag | split(",")'), jingoo["RenderError"]),
        ("{{e.topics}}", "<list>"),
    ],
)
def test_the_renderer_agrees_with_jingoo(template, expected):
    if isinstance(expected, str):
        assert render(template) == expected
    else:
        with pytest.raises(expected):
            render(template)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{% if e.no %}a{% elif e.tags is defined and not e.no %}b{% else %}c{% endif %}", "b"),
        ('{% set x = e["topics"][1] %}{# note #}{{ x | upper }}', "B"),
        ("a \n{%- if true -%}\n b {{- 1 + 1 }}{% endif %}", "ab2"),
        (each('e.no | default("") | split(",")'), ""),
        (each('e.tags | split(", *")', 'loop.last ? t : ""'), "[][][CUDA]"),
        ('{{ e.tags | split(",") | map(trim) | join("/") | replace("C", "K") }}', "Python/K++/KUDA"),
        ('{{ length(e.topics) > 1 && "a" in e.topics }}', "true"),
    ],
)
def test_the_rest_of_the_subset(template, expected):
    assert render(template) == expected


@pytest.mark.parametrize(
    "template", ["{{ a", "{{ a %}", "{% for t in e.tags %}", "{% endif %}", "{{ a if b else c }}", "{{ a ~ b }}"]
)
def test_what_is_not_in_the_subset_does_not_parse(template):
    with pytest.raises(jingoo["ParseError"]):
        render(template)


def test_the_toml_reader_agrees_with_pythons():
    config = (TASK / "workspace" / "soupault.toml").read_text()
    config += '[x]\na = [\'b\', "c\\t\\"", 1,] # d\ne = \'\'\'\n\\f\n\'\'\'\ng = """h \\\n  "i""""\n'
    assert load_toml(config) == tomllib.loads(config)
    for broken in ('a = "b', "a = 1\na = 2", 'a = "b" c', "[a]\n[a]", r'a = "\s"'):
        with pytest.raises(ValueError):
            load_toml(broken)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('e.tags | split(",")', 'split(",", e.tags)', None),
        ('e.tags | split(",")', "e.tags", '<li data-tag="R">R</li><li data-tag="u">'),
        ('data-tag="{{tag | trim}}"', 'data-tag="{{tag}}"', 'data-tag=" Raspberry Pi"'),
        ("{% if e.tags %}", "{% if true %}", "does not build"),
        ('summary">{{e.summary}}', 'summary">{{e.description}}', '<p class="project-summary"></p>'),
    ],
)
def test_the_check_looks_at_the_rendered_cards(tmp_path, old, new, complaint):
    site = shutil.copytree(TASK / "workspace", tmp_path / "site")
    subprocess.run(["bash", TASK / "solution" / "solve.sh"], cwd=site, check=True)
    config = site / "soupault.toml"
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))
    feedback = tmp_path / "feedback"
    command = [sys.executable, "-B", TASK / "tests" / "check.py", "cards"]
    done = subprocess.run(command, cwd=site, env={**os.environ, "FEEDBACK": str(feedback)}, check=False)
    assert done.returncode == (1 if complaint else 0)
    assert not complaint or complaint in feedback.read_text()
