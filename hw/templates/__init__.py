"""Jinja templates of the files that go with a core.

`<<value>>` inserts a value, since Verilog and C are full of braces. A line that begins with `%` is
a statement. Users' text only ever arrives as a value, so Jinja never runs it.
"""

import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path

import jinja2

from wavelut.hw.names import c_string, title_of


def filler(folder: Path, **filters: Callable[..., object]) -> Callable[..., str]:
    """`fill(template, **values)` for the templates in `folder`, which may use the `filters`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        variable_start_string="<<",
        variable_end_string=">>",
        line_statement_prefix="%",
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= filters
    return lambda template, **values: environment.get_template(template).render(values)


def hex_lines(words: Iterable[int]) -> str:
    """The body of an array, for C or Python."""
    return textwrap.indent(textwrap.fill(", ".join(map(hex, words)), 92), "    ")


fill = filler(Path(__file__).parent, c_string=c_string, title_of=title_of, hex_lines=hex_lines)
