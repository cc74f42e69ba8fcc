"""python -m benchmarks [TOPIC ...] prints Markdown tables. A topic is a module with a `main`."""

import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

from .harness import ROOT, SHARED


def main() -> int:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    topics = [path.stem for path in modules if "\ndef main(" in path.read_text(encoding="utf-8")]
    if unknown := set(sys.argv[1:]) - set(topics):
        sys.exit(f"Unknown topic {', '.join(unknown)}. Expected one of: {', '.join(topics)}.")
    if not SHARED.is_dir():
        sys.exit(f"The benchmarks need the public data sets and cases in {SHARED}.")

    versions = ", ".join(f"{name} {version(name)}" for name in ("Orange3", "NumPy", "SciPy"))
    print(
        f"{platform.system()} on {platform.machine()} with {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {versions}. Times are wall times.",
        flush=True,
    )
    failed = False
    for topic in sys.argv[1:] or topics:
        start = time.monotonic()
        code = f"from benchmarks.{topic} import main; main()"
        failed |= bool(subprocess.run([sys.executable, "-u", "-c", code], cwd=ROOT).returncode)
        print(f"[{topic} took {time.monotonic() - start:.0f} s]", file=sys.stderr)
    return failed


sys.exit(main())
