"""Show the instruction set, threads, LAPACK and GPUs in use."""

import argparse

from matstack import _machine, show_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def execute(arguments: argparse.Namespace) -> None:
    show_config()
    for index, name in enumerate(_machine.gpu_names()):
        print(f"GPU {index}: {name}")
    print(f"Processor: {_machine.processor_name()}")
    print(f"LAPACK: {_machine.lapack_name()}")
