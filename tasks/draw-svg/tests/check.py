import sys
from pathlib import Path
from xml.etree import ElementTree

sys.tracebacklimit = 0
SVG = "{http://www.w3.org/2000/svg}"
SHAPES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"}

assert Path("drawing.svg").is_file(), "There is no drawing.svg."
root = ElementTree.parse("drawing.svg").getroot()
assert root.tag == SVG + "svg", "Its root is not an svg element in the SVG namespace, so browsers will not draw it."
assert root.get("viewBox") or (root.get("width") and root.get("height")), "It has no size."
names = [element.tag.removeprefix(SVG) for element in root.iter()]
assert not {"image", "script", "foreignObject"} & set(names), "It embeds a picture, a script or a page."
shapes = sum(name in SHAPES for name in names)
assert shapes >= 5, f"It has only {shapes} shapes."
print(f"A valid SVG of {shapes} shapes.")
