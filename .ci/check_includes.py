"""Fails if a source includes a header from its own layer's neighbour or from a layer above it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A folder may include itself and the folders of earlier rows.
LAYERS = {
    "engine": ["include kernels", "graph geometry", "formats runtime", "model", "image",
               "detect refine track visit cover", "run"],
    "gst": ["video", "meta", "draw", "detect frame json overlay redact"],
    "pipelines/qnet": ["common", "media", "batch", "plan", "review watch", "commands"],
}  # fmt: skip
# What the command shares with the plugin. Both see the engine only through <qnet/...>.
SHARED = {"gst/video", "gst/meta"}
RANKS = {
    f"{root}/{folder}": rank
    for root, rows in LAYERS.items()
    for rank, row in enumerate(rows)
    for folder in row.split()
}


def folder_of(path: Path) -> str | None:
    return next((str(parent) for parent in path.parents if str(parent) in RANKS), None)


def find_faults(root: str, source: Path) -> Iterator[str]:
    own = folder_of(source)
    if not own:
        if source.parent != Path(root):
            yield f"{source}: its folder has no layer"
        return
    for name in re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE):
        places = [source.parent / name, *(Path(folder, name) for folder in (root, *LAYERS))]
        other = next((folder_of(place) for place in places if place.exists()), None)
        below = other and other.startswith(root) and RANKS[other] < RANKS[own]
        shared = root == "pipelines/qnet" and other in SHARED
        if ".." in name or not (other in (None, own) or below or shared):
            yield f"{source}: {own} may not include {name}"


faults = [
    fault
    for root in LAYERS
    for source in sorted(Path(root).rglob("*.[ch]"))
    for fault in find_faults(root, source)
]
sys.exit("\n".join(faults) or None)
