"""Development scripts. They are not installed with the add-on."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TUTORIALS = ROOT / "tutorials"
DOC = ROOT / "doc"
