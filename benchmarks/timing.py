"""Times contenders in turn, so that a busy moment on the machine slows them alike."""

import statistics
import time


def median_seconds(contenders, rounds=9, least=0.1):
    """For each named function, the median over `rounds` of its mean time over `least` seconds."""
    times = {name: [] for name in contenders}
    for run in contenders.values():
        run()  # compiles, bakes and warms up
    for _ in range(rounds):
        for name, run in contenders.items():
            start, calls = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < least:
                run()
                calls += 1
            times[name].append(elapsed / calls)
    return {name: statistics.median(each) for name, each in times.items()}
