"""The worker's side of the protocol in src/worker.ts, for peers in Python. It times as src/measure.ts does."""

import os
import resource
import statistics
import sys
import time
from collections.abc import Callable

REPLY_DESCRIPTOR = 3
WARM_UP_RUNS = 3
SHORTEST_SAMPLE_MS = 1.0

Run = Callable[[], object]


def time_batch(run: Run, size: int) -> float:
    start = time.perf_counter()
    for _ in range(size):
        run()
    return (time.perf_counter() - start) * 1000


def median_milliseconds(run: Run, seconds: float) -> float:
    time_batch(run, WARM_UP_RUNS)
    size = 1
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        elapsed = time_batch(run, size)
        samples.append(elapsed / size)
        if elapsed < SHORTEST_SAMPLE_MS:
            size *= 2
    return statistics.median(samples)


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def serve(description: str, run: Run) -> None:
    # The first run may compile, which must be over before anyone's turn starts.
    run()
    with os.fdopen(REPLY_DESCRIPTOR, "w", buffering=1) as replies:
        print(description, file=replies)
        for line in sys.stdin:
            is_memory = line.strip() == "memory"
            print(peak_bytes() if is_memory else median_milliseconds(run, float(line)), file=replies)
