"""Fails when something in interface.txt has gone or changed. Additions pass.

To promise what has been added, run this with --update inside `meson devenv`.
"""

import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

PROMISED = Path(__file__).with_name("interface.txt")
BUILD = Path(os.environ.get("QNET_BUILD_DIR", "."))
QNET = BUILD / "pipelines/qnet/qnet"
PORTRAIT = "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def elements():
    return output(BUILD / "tests/interface/list-elements").splitlines()


def symbols():
    for line in output("nm", "-D", "--defined-only", BUILD / "engine/libqnet.so").splitlines():
        yield f"symbol {line.split()[-1]}"


def options():
    for command in re.findall(r"^  ([a-z]+)  ", output(QNET, "--help"), re.MULTILINE):
        text = output(QNET, command, "--help")
        yield f"command {command}"
        for short, name in re.findall(r"^  (?:(-\w), )?(--[\w-]+)", text, re.MULTILINE):
            yield f"option {command} {name}"
            if short:
                yield f"option {command} {name} {short}"


def keys(path, value):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from keys(f"{path}.{key}", member)
    elif isinstance(value, list) and value:
        yield from keys(f"{path}[]", value[0])
    else:
        yield f"json {path} {type(value).__name__}"


def json_keys():
    pipeline = f"filesrc location={PORTRAIT} ! jpegdec ! qnetdetect ! qnetjson ! fdsink"
    yield from keys("qnetjson", json.loads(output("gst-launch-1.0", "-q", *pipeline.split())))
    yield from keys("detect", json.loads(output(QNET, "detect", "-q", PORTRAIT)))
    bench = json.loads(output(QNET, "bench", "default", "--runs=1", "--json"))
    yield from (f"json bench.{key}" for key in bench)


def present():
    """Which landmarks a face has depends on the model, so the nose stands for them all.
    A build may lack the refiner, and so the pose."""
    facts = {*elements(), *symbols(), *options(), *json_keys()}
    return {fact for fact in facts if not re.search(r"(eye|ear|mouth\w*)(-[xy] |\[\])|pose[-.]|eyes.open", fact)}


class Interface(unittest.TestCase):
    def test_nothing_is_gone_or_changed(self):
        self.maxDiff = None
        self.assertEqual(sorted(set(PROMISED.read_text().splitlines()) - present()), [])

    def test_only_qnet_symbols_are_exported(self):
        foreign = [line for line in symbols() if not re.match(r"symbol (qnet_|_)", line)]
        self.assertEqual(foreign, [])


if __name__ == "__main__":
    if sys.argv[1:] == ["--update"]:
        facts = present() | set(PROMISED.read_text().splitlines())
        PROMISED.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
    else:
        unittest.main()
