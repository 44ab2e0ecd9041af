"""Each command with its options, from what `--help` shows."""

from typer import Context
from typer.main import get_command

from judges.cli import JOBS, app, name_of
from tests.reference.markdown import link, table


def sections():
    commands = get_command(app).commands
    jobs = {job: list(map(name_of, members)) for job, members in JOBS.items()}
    rows = [
        ("" if at else job, link(name), commands[name].get_short_help_str(200))
        for job, names in jobs.items()
        for at, name in enumerate(names)
    ]
    yield table(["To", "Command", ""], rows)
    for names in jobs.values():
        for name in names:
            command = commands[name]
            arguments = [_argument(each) for each in command.params if each.param_type_name == "argument"]
            yield f"## {name}"
            yield f"`{' '.join(['judges', name, *arguments, '[OPTIONS]'])}`"
            yield command.help.strip()
            yield table(["Argument or option", "", "Default"], [_row(command, each) for each in command.params])


def _argument(parameter):
    name = (parameter.metavar or parameter.name).strip("[].").upper() + "..." * (parameter.nargs == -1)
    return name if parameter.required else f"[{name}]"


def _row(command, parameter):
    if parameter.param_type_name == "argument":
        written = _argument(parameter).strip("[]")
    else:
        written, _ = parameter.get_help_record(Context(command))
    has_default = parameter.default is not None and parameter.default is not False
    default = "Required" if parameter.required else f"`{parameter.default}`" if has_default else ""
    return f"`{written}`", parameter.help or "", default
