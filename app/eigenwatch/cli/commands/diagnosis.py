"""`eigenwatch train-classifier`, `classify` and `select-sensors`"""

from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.cli import options
from eigenwatch.domain.errors import InvalidError

commands = typer.Typer()

_LABEL = "The column that names each row's class."


@commands.command()
@options.reads_a_table
def train_classifier(
    context: typer.Context,
    monitor: options.Monitor,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A table of known faults.")] = None,
    label: Annotated[str | None, typer.Option(help=_LABEL)] = None,
    from_alarms: Annotated[
        bool, typer.Option("--from-alarms", help="Learn from the monitor's labelled alarms, not a file.")
    ] = False,
    method: Annotated[str | None, typer.Option(help="The method: auto, fda or kernel_fda.")] = None,
    activate: Annotated[bool, typer.Option(help="Diagnose the monitor's alarms with it from now on.")] = True,
    exclude: options.Exclude = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn known faults, so that alarms name them."""
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import diagnosis_reports
    from eigenwatch.client import Client

    if {file is None, label is None} != {from_alarms}:
        raise InvalidError("Give either a FILE with --label COLUMN, or --from-alarms.")
    query = options.query(context, "from_alarms") | {"source": "alarms" if from_alarms else None}
    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        table = files.upload(file, on_progress) if file else None
        card = client.train_classifier(monitor, table, query, on_progress)
    terminal.report(card, as_json, diagnosis_reports.print_classifier)


@commands.command()
@options.reads_a_table
def classify(
    context: typer.Context,
    monitor: options.Monitor,
    file: options.File,
    version: Annotated[int | None, typer.Option(help="The classifier, if not the live one.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every row's verdict to this CSV file.")
    ] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Name the likeliest known fault in each row of a file."""
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import diagnosis_reports
    from eigenwatch.client import Client

    if output:
        files.check_output(output, source=file)
    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        verdicts = client.classify(monitor, files.upload(file, on_progress), options.query(context))
    if output:
        files.write_verdicts(verdicts, output)
    terminal.report(verdicts, as_json, diagnosis_reports.print_verdicts)


@commands.command()
@options.reads_a_table
def select_sensors(
    context: typer.Context,
    file: options.File,
    label: Annotated[str, typer.Option(help=_LABEL)],
    criterion: Annotated[
        str | None, typer.Option(help="Such as j2, bhattacharyya or shannon_entropy.")
    ] = None,
    count: Annotated[int | None, typer.Option(help="How many tags to choose; 10 by default.")] = None,
    exclude: options.Exclude = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """List the tags that best tell a file's classes apart."""
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import diagnosis_reports
    from eigenwatch.client import Client

    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        selection = client.select_sensors(files.upload(file, on_progress), options.query(context))
    terminal.report(selection, as_json, diagnosis_reports.print_selection)
