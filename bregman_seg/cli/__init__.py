"""The ``bregman-seg`` command, with a module for each subcommand.

So that ``--help`` is instant, those modules import only `console` and `options` at the top. The others load NumPy and
FFmpeg, and are imported when a subcommand runs.
"""

from collections.abc import Sequence
from typing import Annotated

import typer

from bregman_seg import __version__
from bregman_seg.cli.console import reporting_faults
from bregman_seg.cli.demo import demo
from bregman_seg.cli.evaluate import evaluate
from bregman_seg.cli.live import live
from bregman_seg.cli.onsets import onsets
from bregman_seg.cli.segment import segment

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (segment, onsets, live, evaluate, demo):
    app.command()(reporting_faults(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bregman-seg {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Cut recordings into labelled segments and onsets, with no training data, from a file or live."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command with `arguments`, by default the process's, and exit with its status."""
    app(arguments, prog_name="bregman-seg")
