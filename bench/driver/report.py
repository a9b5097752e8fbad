"""Tables of times and ratios. Every ratio is a peer's time over Weft's: above 1, Weft is faster."""
import statistics
from typing import Iterable, Optional, Sequence, Union

from measure import RIGHT, Figures, is_peer

Table = dict[str, Figures]


def duration(figure: Union[float, str, None]) -> str:
    if not isinstance(figure, float):
        return figure or ""
    for unit, scale in (("ns", 1e9), ("us", 1e6), ("ms", 1e3)):
        if figure * scale < 999.5:
            return f"{figure * scale:.3g} {unit}"
    return f"{figure:.3g} s"


def fastest(figures: Figures, labels: Iterable[str]) -> Optional[tuple[float, str]]:
    times = {label: figures.get(label) for label in labels}
    return min(((t, label) for label, t in times.items() if isinstance(t, float)), default=None)


def ratio(figures: Figures, labels: Iterable[str], subject: str = "weft") -> Optional[float]:
    rival, own = fastest(figures, labels), fastest(figures, [subject])
    return rival[0] / own[0] if rival and own else None


def peers(figures: Figures) -> list[str]:
    return list(filter(is_peer, figures))


def number(value: Optional[float]) -> str:
    return "" if value is None else f"{value:.2f}"


def mean(ratios: Iterable[Optional[float]]) -> str:
    present = [value for value in ratios if value]
    return f"{statistics.geometric_mean(present):.2f} over {len(present)} rows" if present else "-"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown that also reads well in a terminal."""
    lines = [header, *rows]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
    for line in [header, ["-" * width for width in widths], *lines[1:]]:
        cells = [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]
        print("|", " | ".join(cells), "|")


def print_comparison(title: str, table: Table, labels: Sequence[str]) -> None:
    labels = [label for label in labels if any(label in figures for figures in table.values())]
    print(f"\n{title}\n")
    print_table(["row", "ratio", "fastest peer", *labels], (
        [row, number(ratio(figures, peers(figures))),
         (fastest(figures, peers(figures)) or (0, ""))[1],
         *(duration(figures.get(label)) for label in labels)] for row, figures in table.items()))
    print("\nGeometric mean:", mean(ratio(f, peers(f)) for f in table.values()))
    if "by hand" in labels:
        print("Counting formulas split by hand as a peer:",
              mean(ratio(f, [*peers(f), "by hand"]) for f in table.values()))
    lost = [row for row, f in table.items() if (ratio(f, peers(f)) or 1) < 1]
    print("Rows lost:", ", ".join(lost) or "none", flush=True)


def print_summary(title: str, table: Table, labels: Sequence[str]) -> None:
    """Prints Weft's mean and lowest ratio against the fastest of these peers on each row."""
    ratios = {row: value for row, figures in table.items() if (value := ratio(figures, labels))}
    if ratios:
        lowest = min(ratios, key=ratios.__getitem__)
        print(f"{title}: {mean(ratios.values())}; the lowest is {lowest}, {ratios[lowest]:.2f}")


def failures(table: Table, peers_too: bool) -> list[str]:
    """The rows where Weft crashed, gave a wrong result or grew too fast."""
    return [f"{row}: {label} {figure}" for row, figures in table.items()
            for label, figure in figures.items()
            if isinstance(figure, str) and figure != RIGHT
            and (peers_too or label.startswith("weft"))]
