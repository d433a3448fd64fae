"""What the tests of the qnet command share: running it, and a folder to work in."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

QNET = os.environ.get("QNET_EXE") or shutil.which("qnet")
PORTRAIT = Path("/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg")
PATIENCE = 300  # seconds; only there to turn a hang into a failure

# The tests' servers are on loopback.
os.environ.pop("http_proxy", None)
os.environ["GIO_USE_PROXY_RESOLVER"] = "dummy"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def listing(folder):
    """Every file below the folder, hidden ones too."""
    return sorted(
        str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file()
    )


def outputs(folder):
    """The same without the proofs that redacted copies have."""
    return [name for name in listing(folder) if not name.endswith(".proof")]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


@contextlib.contextmanager
def started(*arguments, **options):
    """The command as a process that Ctrl-C reaches, even where the tests' own ignores it."""
    with subprocess.Popen(
        [QNET, *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


class CommandTest(unittest.TestCase):
    """Each test runs in an empty folder of its own, which is the current one."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="qnet-test-")
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def qnet(self, *arguments, status=0, env=None, **options):
        """Runs the command, checks its exit status and returns the CompletedProcess."""
        result = subprocess.run(
            [QNET, *arguments],
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
            **options,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertNotRegex(result.stderr, "CRITICAL|Sanitizer|runtime error")
        return result

    def redact(self, *arguments, **options):
        return self.qnet("redact", *arguments, **options)

    def data(self, name):
        """The path of `name` under QNET_TEST_DATA; skips the test without it."""
        root = os.environ.get("QNET_TEST_DATA")
        if not root or not Path(root, name).exists():
            self.skipTest(f"QNET_TEST_DATA has no {name}")
        return Path(root, name)
