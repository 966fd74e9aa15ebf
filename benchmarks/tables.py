from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]], note: str) -> None:
    print(f"### {title}\n\n{note}\n")
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)
