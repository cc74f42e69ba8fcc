"""Runs each measurement in a process of its own, and prints Markdown tables."""

from __future__ import annotations

import inspect
import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
PEERS = ROOT / "build" / "peers"


@dataclass
class Measurement:
    """The result of `run_measurement`.

    `timeout` is in seconds, `seconds` the wall time and `cpu_seconds` the CPU time.
    `megabytes` is the process's peak memory, and `added_megabytes` its rise in the timed call.
    """

    timeout: int
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0
    added_megabytes: float = 0
    result: Any = None
    failure: str = ""

    @property
    def timed_out(self) -> bool:
        return self.seconds >= self.timeout

    def __str__(self) -> str:
        return self.failure or f"{format_number(self.seconds)} s, {self.megabytes:,.0f} MB"


_current = Measurement(timeout=0)


def run_measurement(function: Callable[..., Any], *args: Any, timeout: int = 60) -> Measurement:
    """Call `function` in a new process. It must pass the code to be measured to `time_call`."""
    call = (Path(inspect.getfile(function)).stem, function.__name__, args, timeout)
    with TemporaryDirectory() as directory:
        result_path = Path(directory, "result_path")
        code = "from benchmarks.harness import _run_child; _run_child()"
        process = subprocess.Popen(
            [sys.executable, "-c", code, result_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=ROOT,
            env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
            start_new_session=True,
        )
        try:
            _, errors = process.communicate(pickle.dumps(call))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        if result_path.exists():
            return Measurement(**pickle.loads(result_path.read_bytes()))
    if process.returncode == -signal.SIGALRM:
        return Measurement(timeout, seconds=timeout, failure=f"over {timeout} s")
    print(f"{call[1]} failed:", *errors.decode().splitlines()[-4:], sep="\n  ", file=sys.stderr)
    return Measurement(timeout, failure="failed")


def time_call[T](work: Callable[[], T], repeat: bool = True) -> T:
    """Time `work` and return its result. With `repeat`, record the best of up to five runs."""
    times: list[tuple[float, float]] = []
    initial_megabytes = _read_memory_megabytes("VmRSS")
    while not times or (repeat and len(times) < 5 and sum(wall for wall, _ in times) < 0.5):
        result = None  # The last run's result must not count towards the peak.
        signal.alarm(_current.timeout)
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
        signal.alarm(0)
    _current.seconds, _current.cpu_seconds = min(times)
    # ru_maxrss covers Java subprocesses. For this process it would include the parent's peak.
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    _current.megabytes = max(_read_memory_megabytes("VmHWM"), children)
    _current.added_megabytes = _current.megabytes - initial_megabytes
    return result


def _read_memory_megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def _run_child() -> None:
    topic, name, args, _current.timeout = pickle.load(sys.stdin.buffer)
    sys.path.append(str(PEERS / "packages"))
    _current.result = getattr(import_module(f"benchmarks.{topic}"), name)(*args)
    Path(sys.argv[1]).write_bytes(pickle.dumps(vars(_current)))


def install_peers(*requirements: str, directory: Path = PEERS / "packages") -> None:
    """Install each `name==version`, without dependencies, where only measurements import it."""
    for requirement in requirements:
        if not (
            directory / f"{requirement.replace('-', '_').replace('==', '-')}.dist-info"
        ).exists():
            _run_pip(
                sys.executable, "--no-deps", "--upgrade", "--target", str(directory), requirement
            )


def create_peer_python(name: str, *requirements: str) -> Path:
    """Create a virtual environment for a peer with conflicting dependencies; return its Python."""
    directory = PEERS / name
    python, ready = directory / "bin" / "python", directory / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", directory], check=True)
        if _run_pip(python, *requirements):
            ready.touch()
    return python


def _run_pip(python: str | Path, *args: str) -> bool:
    """Run `pip install` and return whether it succeeded. A missing peer is reported as failed."""
    command = [python, "-m", "pip", "install", "-qq", "--disable-pip-version-check", *args]
    return not subprocess.run(command, stdout=sys.stderr).returncode


def format_number(value: float) -> str:
    """Format a timing with two significant digits, or as an integer from 10 up."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def format_speedup(pairs: Iterable[tuple[Measurement, Measurement]]) -> str:
    """Format the geometric mean of peer time / our time over (ours, peer) `pairs`."""
    comparable = [(ours, peer) for ours, peer in pairs if peer.seconds and not ours.failure]
    if not comparable:
        return ""
    mean = geometric_mean(peer.seconds / ours.seconds for ours, peer in comparable)
    return (
        f"{'over ' if any(peer.timed_out for _, peer in comparable) else ''}{format_number(mean)}×"
    )


def print_table_header(title: str, *columns: str) -> None:
    """Print a heading and the header of a Markdown table."""
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def print_row(*cells: object) -> None:
    texts = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
