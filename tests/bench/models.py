#!/usr/bin/python3
"""Prints the figures in docs/models.md, for each known model whose weights are here.

Run it under `meson devenv`. The exit status is 1 if a model's int8 AP is more than 0.015 below its
float AP, or if under 95% of its multiply-adds are on integer kernels.
"""

import argparse
import json
import math
import os
import subprocess
import sys

from accuracy import score_boxes, score_landmarks

AP_MARGIN, LEAST_SHARE = 0.015, 0.95


def qnet(*arguments):
    return subprocess.run(
        ["qnet", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def models_here():
    rows = [line.split() for line in qnet("models").splitlines()[1:]]
    return [row[0] for row in rows if row[1] != "missing" and row[0] != "face-mesh"]


def score(model, in_float):
    os.environ["QNET_FLOAT"] = str(int(in_float))
    scores = score_boxes(model=model, n_threads=1)
    del os.environ["QNET_FLOAT"]
    return scores


def time_ms(model, n_threads):
    return json.loads(qnet("bench", model, "--json", f"--n-threads={n_threads}"))[
        "min_ms"
    ]


def report(model, columns):
    about = json.loads(qnet("inspect", model, "--json"))
    cells = [
        f"`{model}`",
        f"{about['multiply_adds'] / 1e6:.0f}",
        f"{about['integer_share']:.1%}",
    ]
    scores = {
        kind: score(model, kind == "float")
        for kind in ("int8", "float")
        if kind in columns
    }
    cells += [
        " / ".join(f"{value:.3f}" for value in values) for values in scores.values()
    ]
    if "landmarks" in columns:
        error = score_landmarks(model)
        cells.append("" if math.isnan(error) else f"{error:.1f}%")
    if "time" in columns:
        cells.append(f"{time_ms(model, 1):.2f} / {time_ms(model, 2):.2f}")
    print("|", " | ".join(cells), "|", flush=True)

    losses = [b - a for a, b in zip(scores.get("int8", []), scores.get("float", []))]
    return about["integer_share"] >= LEAST_SHARE and max(losses, default=0) <= AP_MARGIN


def main():
    columns = ["int8", "float", "landmarks", "time"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--columns", nargs="*", choices=columns, default=columns)
    arguments = parser.parse_args()

    passed = [
        report(model, arguments.columns) for model in arguments.models or models_here()
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
