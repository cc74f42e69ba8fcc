"""Tests of the wheel, built from a copy of the sources and installed in another directory."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools import ROOT, TUTORIALS


def run_python(*args, cwd):
    process = subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """The wheel and the build log. It is built from the sdist, which must also be complete."""
    source = tmp_path_factory.mktemp("wheel") / "source"
    generated = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "dist", "help")
    shutil.copytree(ROOT, source, ignore=generated)
    process = run_python("-m", "build", "--no-isolation", cwd=source)
    (wheel,) = (source / "dist").glob("*.whl")
    return wheel, process.stdout + process.stderr


@pytest.fixture(scope="module")
def site_directory(build, tmp_path_factory):
    """The installation directory. A pure wheel is installed by unpacking it."""
    directory = tmp_path_factory.mktemp("site").resolve()
    shutil.unpack_archive(build[0], directory, "zip")
    return directory


@pytest.fixture(scope="module")
def discovered(site_directory):
    script = ROOT / "tests" / "support" / "installed.py"
    return json.loads(
        run_python("-I", script, site_directory, cwd=site_directory).stdout.splitlines()[-1]
    )


def test_wheel_is_pure_and_uses_a_namespace_package(build, site_directory):
    assert build[0].name.endswith("-py3-none-any.whl")
    assert [path.name for path in site_directory.glob("*") if path.suffix != ".dist-info"] == [
        "orangecontrib"
    ]
    assert [path.name for path in (site_directory / "orangecontrib").iterdir()] == ["privacy"]
    assert list(site_directory.glob("*.dist-info/**/LICENSE"))


def test_manual_builds_without_warnings(build):
    assert [line for line in build[1].splitlines() if ".md" in line and ": WARNING" in line] == []


def test_manual_loads_nothing_from_the_network(site_directory):
    pages = list(site_directory.rglob("*.html"))
    assert pages
    assert [page.name for page in pages if b'src="http' in page.read_bytes()] == []


def test_every_widget_is_discovered_with_its_icon(discovered, site_directory):
    modules = list((ROOT / "orangecontrib" / "privacy" / "widgets").glob("ow*.py"))
    assert len(discovered["widgets"]) == len(modules)
    first_names = ["Sensitivity Hierarchy", "Score Rules", "Hide Rules", "Evaluate Hiding"]
    assert list(discovered["widgets"])[:4] == first_names
    for icon in [
        discovered["icon"],
        *(widget["icon"] for widget in discovered["widgets"].values()),
    ]:
        assert Path(icon).is_file() and Path(icon).is_relative_to(site_directory)


def test_associate_is_still_discovered(discovered):
    assert "Associate" in discovered["categories"]


def test_f1_opens_the_widgets_own_page(discovered, site_directory):
    for name, widget in discovered["widgets"].items():
        page = Path(widget["help"])
        assert page.is_relative_to(site_directory)
        assert f"<h1>{name}<" in page.read_text(encoding="utf-8")


def test_lessons_are_installed_as_examples_with_their_data(discovered, site_directory):
    directory = site_directory / "orangecontrib" / "privacy" / "tutorials"
    example_names = [
        Path(path).name for path in discovered["examples"] if Path(path).parent == directory
    ]
    assert len(example_names) >= 5
    assert example_names == sorted(path.name for path in TUTORIALS.glob("*.ows"))
    for path in (TUTORIALS / "data").iterdir():
        assert (directory / "data" / path.name).read_bytes() == path.read_bytes()
