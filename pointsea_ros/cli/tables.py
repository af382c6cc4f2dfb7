"""Scores and timings as text."""


def markdown(tables: dict[str, dict[str, dict[str, float]]]) -> str:
    """By title, by row, and by column."""
    return "\n\n".join(_table(title, rows) for title, rows in tables.items())


def _table(title: str, table: dict[str, dict[str, float]]) -> str:
    columns = list(next(iter(table.values())))
    rows = [[title, *columns], ["---"] * (1 + len(columns))]
    rows += [[name, *(_number(row[column]) for column in columns)] for name, row in table.items()]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def _number(value: float) -> str:
    return (
        f"{value:,}" if isinstance(value, int) else f"{value:.{3 - (value >= 1) - (value >= 10)}f}"
    )
