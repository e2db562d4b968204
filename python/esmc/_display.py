"""A model's variables and equations, as a notebook shows them. All of a document's text is escaped."""

from collections.abc import Mapping, Sequence
from html import escape

from ._variables import Variable

# A notebook keeps all that it shows, and a large mechanism would make it slow to open.
MOST_ROWS = 500
MOST_CHARACTERS = 100_000
# A list that is no longer starts unfolded.
SHORT = 25
LEFT = ' style="text-align: left"'


def page(name: str, groups: Mapping[str, Sequence[Variable]], equations: str) -> str:
    sections = [
        _section(f"{title} ({len(variables)})", _table(variables), len(variables))
        for title, variables in groups.items()
        if variables
    ]
    shown = equations if len(equations) <= MOST_CHARACTERS else equations[:MOST_CHARACTERS] + "\n…"
    sections.append(_section("Equations", f"<pre>{escape(shown)}</pre>", equations.count("\n") // 4))
    # The classes keep a notebook from taking a pair of dollar signs for mathematics.
    heading = f"<b>esmc.Model</b> {escape(name)}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(sections)}</div>'


def _section(title: str, body: str, length: int) -> str:
    return f"<details{' open' if length <= SHORT else ''}><summary>{title}</summary>{body}</details>"


def _table(variables: Sequence[Variable]) -> str:
    rows = [_row("th", ["name", "dimensions", "units", "default", "description"])]
    for variable in variables[:MOST_ROWS]:
        dimensions = ", ".join(f"{dim}: {length}" for dim, length in zip(variable.dims, variable.shape, strict=True))
        default = "from data" if variable.is_fed else "" if variable.default is None else f"{variable.default:.10g}"
        rows.append(_row("td", [variable.name, dimensions, variable.units, default, variable.description]))
    if len(variables) > MOST_ROWS:
        rows.append(_row("td", [f"and {len(variables) - MOST_ROWS} more"]))
    return f"<table>{''.join(rows)}</table>"


def _row(tag: str, texts: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}{LEFT}>{escape(text)}</{tag}>" for text in texts) + "</tr>"
