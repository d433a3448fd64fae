"""The benchmark's tables and chart."""

from dataclasses import dataclass

from timing import Result


@dataclass
class Row:
    """qnet against the fastest of the peers that a target names."""

    work: str
    threads: int
    ours: Result
    peer: Result
    target: float

    @property
    def ratio(self):
        return self.peer.least / self.ours.least


def table(heading, rows):
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def times(result):
    return f"{result.least:.3f} / {result.median:.3f}"


def contenders(title, results):
    def describe(result):
        facts = (f"{key} {value:.3g}" for key, value in result.facts.items())
        return (
            result.name,
            "" if result.failure else times(result),
            result.failure or ", ".join(facts),
        )

    table([title, "least / median ms", ""], map(describe, results))


def targets(rows):
    def describe(row):
        ratios = f"{row.ratio:.2f} / {row.peer.median / row.ours.median:.2f}"
        verdict = f"{row.target:g}" + ("" if row.ratio >= row.target else " **missed**")
        return (
            row.work,
            row.threads,
            times(row.ours),
            row.peer.name,
            times(row.peer),
            ratios,
            verdict,
        )

    table(
        ["work", "threads", "qnet ms", "against", "its ms", "ratio", "target"],
        map(describe, rows),
    )


def chart(rows, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    works = list(dict.fromkeys(row.work for row in rows))
    figure = Figure(figsize=(9, 1 + 0.42 * len(works)), layout="constrained")
    axes = figure.subplots()
    for threads, offset, colour in ((1, -0.2, "#1f5fa8"), (2, 0.2, "#8db8e8")):
        chosen = [row for row in rows if row.threads == threads]
        places = [works.index(row.work) + offset for row in chosen]
        label = "1 thread" if threads == 1 else f"{threads} threads"
        bars = axes.barh(
            places, [row.ratio - 1 for row in chosen], 0.4, 1, color=colour, label=label
        )
        axes.bar_label(
            bars, [f"{row.ratio:.1f}" for row in chosen], padding=3, fontsize=8
        )
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.set_xlim(0.6, 2 * max(row.ratio for row in rows))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(works)), works)
    axes.invert_yaxis()
    axes.set_xlabel("times as fast as the peer (least times; left of 1 is a loss)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
