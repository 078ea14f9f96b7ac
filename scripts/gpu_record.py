"""Keep the record of which source passed on a GPU, for scripts/test-gpu.sh and for CI.

It does not use git, because a GPU machine may get only a copy of the files.
"""

import argparse
import hashlib
import json
import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "tests/gpu_passed.json"
STAGES = ["cpp", "python", "demo", "memcheck", "racecheck"]

# All that is compiled into GPU code or steers it. A new file counts unless it is excepted here.
SOURCES = ["CMakeLists.txt", "cmake/**/*", "include/**/*", "python/**/*", "src/**/*"]
NOT_SOURCES = [
    *("src/cpu/*", "src/toolkit/cpu/*", "src/toolkit/sparse/cpu_*", "src/toolkit/files/*"),
    *("python/matstack/_bench/*", "python/matstack/_commands/*"),
    *("*/__pycache__/*", "*/.*", "*.so"),
]
# What the stages run, within a build folder.
PROGRAMS = [
    *("tests/cpp/**/*_tests", "tests/vendors/*_test", "examples/singular_values"),
    *("python/matstack/*.so", "python/matstack/**/*.py"),
]

Hashes = dict[str, str]


def hashes(folder: Path, patterns: Iterable[str], excepted: Iterable[str] = ()) -> Hashes:
    paths = {path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
    return {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest()[:16]
        for name in sorted(path.relative_to(folder).as_posix() for path in paths)
        if not any(fnmatchcase(name, pattern) for pattern in excepted)
    }


def source() -> Hashes:
    return hashes(ROOT, SOURCES, NOT_SOURCES)


def differing(first: Hashes, second: Hashes) -> list[str]:
    return sorted({name for name, _ in first.items() ^ second.items()})


def write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")


def begin_build(stamp: Path) -> None:
    """Until the build finishes, the stamp vouches for no program."""
    stamp.parent.mkdir(parents=True, exist_ok=True)
    write(stamp, {"source": source(), "programs": {}})


def finish_build(stamp: Path) -> None:
    before = json.loads(stamp.read_text())["source"]
    if changed := differing(before, source()):
        sys.exit(f"These changed during the build, so run it again: {', '.join(changed)}")
    write(stamp, {"source": before, "programs": hashes(stamp.parent, PROGRAMS)})


def check_build(stamp: Path) -> None:
    """Exit unless the programs that are in the build folder were built from this source."""
    built = json.loads(stamp.read_text()) if stamp.exists() else {"programs": {}}
    if not built["programs"]:
        sys.exit(f"The stage build has not passed in {stamp.parent}.")
    if changed := differing(built["source"], source()):
        sys.exit(f"These have changed since the stage build: {', '.join(changed)}")
    if foreign := sorted(dict(hashes(stamp.parent, PROGRAMS).items() - built["programs"].items())):
        sys.exit(f"These are not as the stage build left them: {', '.join(foreign)}")


def record(stage: str, passed: bool) -> None:
    """The record is of one source, so the first pass of another replaces it."""
    old = json.loads(RECORD.read_text())
    current = source()
    if old["source"] != current and not passed:
        return
    stages = set(old["passed"]) - {stage} if old["source"] == current else set()
    write(RECORD, {"passed": sorted(stages | {stage} if passed else stages), "source": current})


def report() -> str:
    recorded = json.loads(RECORD.read_text())
    missing = [stage for stage in STAGES if stage not in recorded["passed"]]
    changed = differing(recorded["source"], source())
    if not missing and not changed:
        return "This GPU-side source has passed every stage of scripts/test-gpu.sh on a GPU."
    lines = ["THIS SOURCE HAS NOT PASSED ALL ITS TESTS ON A GPU. Run scripts/test-gpu.sh on one."]
    if missing:
        lines.append(f"No pass is recorded for: {', '.join(missing)}.")
    if changed and recorded["passed"]:
        lines.append(f"These differ from the source that passed {', '.join(recorded['passed'])}:")
        lines += [f"  {name}" for name in changed]
    return "\n".join(["!" * 100, *lines, "!" * 100])


def main() -> None:
    build_steps = {"begin": begin_build, "finish": finish_build, "check": check_build}
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("report")
    for name in [*build_steps, "passed", "failed"]:
        command = commands.add_parser(name)
        command.add_argument("build", type=Path)
        if name not in build_steps:
            command.add_argument("stage", choices=STAGES)
    arguments = parser.parse_args()
    if arguments.command == "report":
        print(report())
        return
    stamp = arguments.build / "gpu_stamp.json"
    if arguments.command in build_steps:
        build_steps[arguments.command](stamp)
    else:
        check_build(stamp)
        record(arguments.stage, arguments.command == "passed")


if __name__ == "__main__":
    main()
