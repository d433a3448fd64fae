"""What qnetdetect costs besides time: idle CPU, memory and start-up. Each needs a new process."""

import ctypes
import time
from pathlib import Path

import ours


def resident_mb():
    """Freed memory is given back first, or what the parent freed would hide any growth."""
    ctypes.CDLL(None).malloc_trim(0)
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


def start_ms(description, caps, frame):
    """A new element's time to its first result, with the loading of its models."""
    ours.Harness("identity", caps, frame).push()
    start = time.perf_counter()
    ours.Harness(description, caps, frame).push()
    return (time.perf_counter() - start) * 1e3


def cpu_ms(description, caps, frame):
    """CPU time a frame flat out and at 5 fps, then CPU time in an idle second."""
    harness = ours.Harness(description, caps, frame)

    def each(n_frames, pause):
        spent = 0.0
        for _ in range(n_frames):
            start = time.process_time()
            buffer = harness.copy_frame()
            copying = time.process_time() - start
            harness.push(buffer)
            if pause:
                time.sleep(pause)
            spent += time.process_time() - start - copying
        return spent * 1e3 / n_frames

    each(20, 0)
    flat_out, slow = each(500, 0), each(30, 0.2)
    start = time.process_time()
    time.sleep(1)
    return flat_out, slow, (time.process_time() - start) * 1e3


def stream_mb(description, caps, frame, n_streams):
    """What each stream adds to a process that already moves such frames."""
    plain = ours.Harness("identity", caps, frame)
    for _ in range(5):
        plain.push()
    added, streams = [], []
    for _ in range(n_streams):
        before = resident_mb()
        streams.append(ours.Harness(description, caps, b"\0"))
        streams[-1].frame = plain.frame
        for _ in range(20):
            streams[-1].push()
        added.append(resident_mb() - before)
    return added
