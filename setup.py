import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

PACKAGE = "orangecontrib.privacy"


class BuildWithHelp(build_py):
    """Also builds the manual into the package, so that F1 works offline."""

    def run(self):
        super().run()
        target = Path("." if self.editable_mode else self.build_lib, *PACKAGE.split("."), "help")
        with TemporaryDirectory() as doctree_directory:
            sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--doctree-dir", doctree_directory]
            subprocess.run([*sphinx, "doc", target], check=True)


setup(
    name="Orange3-Privacy",
    version="0.3.0",
    description="Find sensitive association rules in Orange, hide them, and see what that cost.",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="GPL-3.0-or-later",
    keywords=["orange3 add-on", "privacy", "association rules", "rule hiding"],
    classifiers=[
        "Environment :: Plugins",
        "Intended Audience :: Education",
        "Intended Audience :: Science/Research",
        "Programming Language :: Python :: 3 :: Only",
        "Topic :: Scientific/Engineering :: Information Analysis",
    ],
    packages=[
        *find_namespace_packages(include=[f"{PACKAGE}*"], exclude=[f"{PACKAGE}.help*"]),
        f"{PACKAGE}.tutorials",
    ],
    package_dir={f"{PACKAGE}.tutorials": "tutorials"},
    package_data={
        f"{PACKAGE}.widgets.icons": ["*.svg"],
        f"{PACKAGE}.tutorials": ["*.ows", "data/*.csv"],
    },
    include_package_data=False,
    # Orange's installers ship Python 3.12. Development and CI use .python-version.
    python_requires=">=3.12",
    install_requires=[
        "Orange3>=3.40",
        "Orange3-Associate>=1.4",
        "PyNaCl>=1.6",
        "gmpy2>=2.3",
        "numpy>=2.1",
        "pandas>=2.2",
        "phe>=1.5",
        "scikit-learn>=1.5.1",
        "scipy>=1.13",
    ],
    extras_require={
        # Orange works with PyQt5 or PyQt6, so it requires neither.
        "qt": ["PyQt6", "PyQt6-WebEngine"],
        "dev": [
            "build",
            "hypothesis",
            "import-linter>=2.18",
            "mypy",
            "myst-parser>=4",
            "orange-canvas-core>=0.2.11",
            "pytest>=9",
            "pytest-xdist",
            "ruff",
            "setuptools>=77",
            "sphinx>=8",
        ],
    },
    entry_points={
        "orange3.addon": [f"privacy = {PACKAGE}"],
        "orange.widgets": [f"Privacy = {PACKAGE}.widgets"],
        "orange.widgets.tutorials": [f"privacy = {PACKAGE}.tutorials"],
        "orange.canvas.help": [f"html-index = {PACKAGE}.widgets:WIDGET_HELP_PATH"],
    },
    cmdclass={"build_py": BuildWithHelp},
)
