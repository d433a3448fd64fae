"""Times contenders in turns, each in a process that is stopped while the others run."""

import multiprocessing
import os
import signal
import statistics
import time
from dataclasses import dataclass, field

ROUNDS = 20  # compare.py may change it
SECONDS_A_TURN = 0.06


@dataclass
class Result:
    """One contender's times in milliseconds, or why it has none."""

    name: str
    times: list = field(default_factory=list)
    facts: dict = field(default_factory=dict)
    failure: str = ""

    @property
    def least(self):
        return min(self.times)

    @property
    def median(self):
        return statistics.median(self.times)


def timed(call, **facts):
    """A contender that is timed from outside. A contender returns the milliseconds of one run."""

    def run():
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e3

    run.facts = facts
    return run


def with_environment(make, **variables):
    """A maker whose process has these variables set."""

    def make_there(**arguments):
        os.environ.update(variables)
        return make(**arguments)

    return make_there


def take_turn(run):
    """The first runs of a turn find cold caches and sleeping threads, and do not count."""
    run()
    run()
    times, end = [], time.perf_counter() + SECONDS_A_TURN
    while len(times) < 3 or time.perf_counter() < end:
        times.append(run())
    return times


def serve(make, pipe):
    try:
        run = make()
        run()
    except RuntimeError as error:  # A peer may not support a setting on this processor.
        pipe.send(str(error).strip().splitlines()[-1])
        return
    pipe.send(getattr(run, "facts", {}))
    while True:
        pipe.recv()
        pipe.send(take_turn(run))


def race(makers):
    """Takes {name: a function that builds a contender} and returns a Result for each."""
    results, entrants = [], []
    try:
        for name, make in makers.items():
            pipe, far_end = multiprocessing.Pipe()
            process = multiprocessing.get_context("fork").Process(
                target=serve, args=(make, far_end)
            )
            process.start()
            far_end.close()
            greeting = pipe.recv()
            if isinstance(greeting, str):
                results.append(Result(name, failure=greeting))
                process.join()
                continue
            os.kill(process.pid, signal.SIGSTOP)
            results.append(Result(name, facts=greeting))
            entrants.append((results[-1], process, pipe))
        for _ in range(ROUNDS):
            for result, process, pipe in entrants:
                os.kill(process.pid, signal.SIGCONT)
                pipe.send("go")
                result.times += pipe.recv()
                os.kill(process.pid, signal.SIGSTOP)
    finally:
        for _, process, _ in entrants:
            process.kill()
            process.join()
    return results


def isolated(function, *arguments):
    """Calls a function in a new process, so that its threads and memory are its own."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)
