"""Fuzz every file reader. Each input must load or raise LabError, in bounded time and memory.

python benchmarks/fuzz.py --seconds 300
python benchmarks/fuzz.py --kinds xlsx --first 1234 --seconds 0    (reproduce one case)

The resource limits require Linux.
"""

import argparse
import multiprocessing
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support import fuzzing

MAX_SECONDS, MAX_EXTRA_BYTES = 5, 10**9
bombs = {kind: [] for kind in fuzzing.KINDS}
for _name, kind, content in fuzzing.generate_bombs():
    bombs[kind].append(content)


def run_cases(kind, seed, read_count, failure_count, deadline, directory):
    """Run cases from `seed` until `deadline`. Call this in a child process: a case may kill it."""
    used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used_bytes + MAX_EXTRA_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        content = bombs[kind][seed.value] if seed.value < 0 else fuzzing.build_mutated_file(kind, seed.value)
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        try:
            read_count.value += fuzzing.try_read_file(kind, content, Path(directory))
        except BaseException as error:  # A Rust panic does not derive from Exception.
            failure_count.value += 1
            frames = traceback.extract_tb(error.__traceback__)
            app_frames = [frame for frame in frames if "perceptron_lab" in frame.filename] or frames
            location = f"{Path(app_frames[-1].filename).name}:{app_frames[-1].lineno}"
            print(f"{kind} {seed.value}: {location} {error!a:.150}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if time.monotonic() > deadline:
            return
        seed.value += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--first", type=int, help="the first seed; negative seeds select the hand-written bombs")
    parser.add_argument("--kinds", nargs="+", choices=fuzzing.KINDS, default=fuzzing.KINDS)
    options, context = parser.parse_args(), multiprocessing.get_context("fork")
    failure_count = context.RawValue("q", 0)
    with tempfile.TemporaryDirectory() as directory:
        for kind in options.kinds:
            for sample in fuzzing.build_samples(kind):
                assert fuzzing.try_read_file(kind, sample, Path(directory)), f"a valid {kind} sample was rejected"
            first_seed = -len(bombs[kind]) if options.first is None else options.first
            seed, read_count = context.RawValue("q", first_seed), context.RawValue("q", 0)
            deadline = time.monotonic() + options.seconds / len(options.kinds)
            while seed.value <= max(first_seed, -1) or time.monotonic() < deadline:
                process = context.Process(
                    target=run_cases, args=(kind, seed, read_count, failure_count, deadline, directory)
                )
                process.start()
                process.join()
                if process.exitcode:
                    failure_count.value += 1
                    cause = "timeout" if process.exitcode == -signal.SIGPROF else f"exit {process.exitcode}"
                    print(f"{kind} {seed.value}: {cause}", flush=True)
                seed.value += 1
            print(f"{kind}: {seed.value - first_seed:,} files, of which {read_count.value:,} were read", flush=True)
    print(f"{failure_count.value} failures")
    return bool(failure_count.value)


if __name__ == "__main__":
    sys.exit(main())
