import re
from dataclasses import fields

import pytest
import yaml
from conftest import ROOT

from pointsea_ros.nodes import completion, scene, segment


@pytest.mark.parametrize("node", [completion, scene, segment])
def test_the_parameter_file_and_the_manual_list_every_default(node):
    text, manual = (
        (ROOT / name).read_text() for name in ("config/completion.yaml", "docs/nodes.md")
    )
    defaults = {entry.name: entry.default for entry in fields(node.Settings)}
    listed = yaml.safe_load(text)[f"/**/{node.__name__.rpartition('.')[2]}"]["ros__parameters"]
    assert listed == {name: default for name, default in defaults.items() if default != ()}
    for name, default in defaults.items():
        shown = "" if default in ((), "") else f" `{str(default).lower()}`"
        assert f"| `{name}` |{shown} |" in manual
        assert f"{name}:" in text


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.rviz")), ids=lambda path: path.name)
def test_rviz_shows_the_nodes_topics(path):
    displays = yaml.safe_load(path.read_text())["Visualization Manager"]["Displays"]
    topics = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    assert topics == {
        *(f"completion/{name}" for name in ("input", "cloud", "markers")),
        *(f"scene/{name}" for name in ("cloud", "map", "grid")),
    }


def test_the_manual_lists_every_launch_argument():
    names = re.findall(r'^    "(\w+)": \(', (ROOT / "launch/complete.launch.py").read_text(), re.M)
    listed = re.findall(r"^\| ((?:`\w+`,? )+)\|", (ROOT / "docs/robot.md").read_text(), re.M)
    assert sorted(re.findall(r"\w+", "".join(listed))) == sorted(names)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
