"""Timing helpers shared by the benchmarks. Each benchmark prints rows of one Markdown table."""

import subprocess
import sys
import time

HEADER = "| Job | factorzoo | Peer | Peer's time | Ratio | Peak memory |\n|---|---|---|---|---|---|"

# A child's peak memory starts at its parent's, so a small intermediate process starts the job.
_LAUNCHER = """
import os, subprocess, sys, time
start_time = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start_time, usage.ru_maxrss / 2**20)
sys.exit(bool(status))
"""


def time_best_run(job, repeat=3):
    """Return the shortest of `repeat` runs, in seconds. With more than one, the first warms the caches."""
    durations = []
    for _ in range(repeat):
        start_time = time.perf_counter()
        job()
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def time_process(*arguments):
    """Run Python with `arguments`. Return its time in seconds and its peak memory in GB (Linux)."""
    output = subprocess.check_output([sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)])
    seconds, memory = map(float, output.split())
    return seconds, memory


def time_command(*arguments):
    """Run the factorzoo command line. Return its time in seconds and its peak memory in GB."""
    return time_process("-m", "factorzoo", *arguments)


def print_row(job, seconds, peer="", peer_seconds=None, memory=None):
    """Print one row. The ratio is the peer's time over factorzoo's."""
    comparison = f"{peer_seconds:.3g} s | {peer_seconds / seconds:.3g}x" if peer_seconds else " | "
    peak_memory = f"{memory:.2f} GB" if memory else ""
    print(f"| {job} | {seconds:.3g} s | {peer} | {comparison} | {peak_memory} |", flush=True)
