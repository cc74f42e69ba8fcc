"""The peak memory of hiding methods, traced in a child process.

Python's trace covers all threads. In Orange's process it would count and slow down other widgets,
and some versions of Python crash if it stops while another thread allocates.
"""

import json
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module

from ..core.hiding.problem import HidingProblem
from ..core.hiding.registry import get_method
from ..core.utils.progress import Progress, ignore_progress

# Methods import these on first use, which must not count.
_LAZY_MODULES = ("scipy.optimize", "scipy.stats", "sklearn.linear_model", "sklearn.tree")


def measure_peak_megabytes(
    problems: dict[str, HidingProblem], progress: Progress
) -> dict[str, float]:
    """Return what the method of each problem allocates. The result is empty if the child fails."""
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child, ThreadPoolExecutor() as pool:
        try:
            reply = pool.submit(child.communicate, pickle.dumps(problems))
            while wait([reply], timeout=0.2).not_done:
                progress(0)
        finally:
            child.kill()
    output, _ = reply.result()
    return json.loads(output or "{}")


def _trace_method(problem: HidingProblem) -> float:
    tracemalloc.start()
    get_method(problem.options.method).run(problem, ignore_progress)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


if __name__ == "__main__":
    for module in _LAZY_MODULES:
        import_module(module)
    received = pickle.load(sys.stdin.buffer)
    print(json.dumps({name: _trace_method(problem) for name, problem in received.items()}))
