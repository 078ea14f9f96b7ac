"""The command line: `python -m matstack COMMAND`."""

import argparse

from matstack._commands import bench, info, run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m matstack")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in {"bench": bench, "info": info, "run": run}.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute)
    arguments = parser.parse_args()
    arguments.execute(arguments)


if __name__ == "__main__":
    main()
