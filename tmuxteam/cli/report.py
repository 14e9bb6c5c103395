from pathlib import Path

import click
import msgspec

from tmuxteam.cli import options, output
from tmuxteam.cli.lookup import find_latest
from tmuxteam.ui.report import as_markdown
from tmuxteam.ui.summary import summarise


@click.command("report")
@click.option("--html", "as_html", is_flag=True, help="One self-contained page, with a timeline and the task graph.")
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file. A name ending in .html implies --html.",
)
@options.team
@options.json
def command(as_html: bool, path: Path | None, team_name: str | None, as_json: bool) -> None:
    """Sum up a team: outcome, tasks, files changed, time and cost.

    \b
    Examples:
      tmuxteam report
      tmuxteam report -o report.html
    """

    summary = summarise(find_latest(team_name))
    if as_json:
        text = msgspec.json.format(msgspec.json.encode(summary.facts())).decode() + "\n"
    elif as_html or (path and path.suffix == ".html"):
        from tmuxteam.ui.report_page import as_page  # its Markdown parser is slow to load

        text = as_page(summary)
    else:
        text = as_markdown(summary)
    if path:
        path.write_text(text, "utf-8")
        output.note(f"Wrote {path}.")
    else:
        click.echo(text, nl=False)
