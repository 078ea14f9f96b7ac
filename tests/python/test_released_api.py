"""Today's package does what each release promised, whatever test_public_api.py now says.

The records in tests/released never change. scripts/check-released-api.sh also builds those for C++.
"""

import dataclasses
import hashlib
import importlib
import inspect
import json
import operator

import numpy as np
import pytest

import matstack as ms
from matstack.__main__ import main
from matstack._bench import results
from support.files import Converter, npy_bytes
from support.manual import ROOT
from support.processes import run_python

pytestmark = pytest.mark.once

RELEASED = ROOT / "tests/released"


@pytest.fixture(params=sorted(RELEASED.glob("*/python.json")), ids=lambda path: path.parent.name)
def pins(request):
    return json.loads(request.param.read_text())


def signature_of(parameters):
    return inspect.signature(eval(f"lambda {parameters}: None"))


def broken_parameters(old, new):
    """Those for which a call that fitted the old signature now fails, or gets another default."""
    before, after = list(old.parameters.values()), list(new.parameters.values())
    broken, kept = [], set()
    for position, was in enumerate(before):
        if was.kind is was.KEYWORD_ONLY:
            now = new.parameters.get(was.name)
        else:
            now = after[position] if position < len(after) else None
        if now is None or now.name != was.name:
            broken.append(was.name)
            continue
        kept.add(now.name)
        same_default = was.default is was.empty or repr(now.default) == repr(was.default)
        if now.kind not in (was.kind, was.POSITIONAL_OR_KEYWORD) or not same_default:
            broken.append(was.name)
    return broken + [now.name for now in after if now.name not in kept and now.default is now.empty]


@pytest.mark.parametrize(
    ("today", "broken"),
    [
        ("a, /, *, upper, check=True", []),
        ("a, b=None, /, *, vectors=False, upper=False, check=True", []),
        ("a, /, *, upper", ["check"]),
        ("a, /, *, upper, check=False", ["check"]),
        ("a, /, *, upper, check=1", ["check"]),
        ("a, /, *, upper, check", ["check"]),
        ("a, /, *, upper, mode, check=True", ["mode"]),
        ("*, a, upper, check=True", ["a"]),
        ("b, a, /, *, upper, check=True", ["a", "b", "a"]),
    ],
)
def test_the_comparison_tells_growth_from_a_break(today, broken):
    released = signature_of("a, /, *, upper, check=True")
    assert broken_parameters(released, signature_of(today)) == broken


def test_the_records_are_as_they_were_released():
    sums = dict(line.split()[::-1] for line in (RELEASED / "SHA256SUMS").read_text().splitlines())
    files = [path for path in RELEASED.glob("*/**/*") if path.is_file()]
    assert "0.1.0/python.json" in sums
    assert sums == {
        path.relative_to(RELEASED).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


def test_names_and_signatures(pins):
    for name, parameters in pins["functions"].items():
        today = inspect.signature(operator.attrgetter(name)(ms))
        assert broken_parameters(signature_of(parameters), today) == [], name
        assert name.partition(".")[0] in ms.__all__
    assert set(pins["other_names"]) <= set(dir(ms))
    assert importlib.import_module("matstack.with_status") is ms.with_status


def test_the_fields_of_results(pins):
    for name, fields in pins["result_fields"].items():
        arguments = [np.eye(2)] * (2 if name == "lstsq" else 1)
        # A further field would break a program that unpacks the result.
        assert getattr(ms, name)(*arguments)._fields == tuple(fields.split())
    assert set(pins["config_keys"].split()) <= set(ms.show_config(mode="dicts"))
    assert issubclass(ms.LinAlgError, np.linalg.LinAlgError)
    assert ms.LinAlgError("message", 7).status == 7
    report = run_python("with ms.accelerate() as report: print(*dir(report))")
    assert set(pins["report_fields"].split()) <= set(report.split())
    made = {"Ragged": ms.Ragged([]), "fuse": ms.fuse(ms.inv)}
    for name, members in pins.get("members", {}).items():
        assert set(members.split()) <= set(dir(made[name]))


def test_a_benchmark_s_record_needs_only_its_old_keys(pins):
    for name, keys in pins["json_keys"].items():
        record = getattr(results, name)(**dict.fromkeys(keys.split(), 1))
        assert set(keys.split()) <= set(dataclasses.asdict(record))


def test_the_commands_and_their_flags(pins, monkeypatch):
    for line, expected in pins["commands"].items():
        calls = []
        monkeypatch.setattr(f"matstack._commands.{line.split()[0]}.execute", calls.append)
        monkeypatch.setattr("sys.argv", ["matstack", *line.split()])
        main()
        parsed = json.loads(json.dumps(vars(calls[0]), default=str))
        assert parsed.items() >= expected.items(), line


def test_the_flags_of_matstack_convert(pins, tmp_path):
    convert = Converter(tmp_path)
    convert.file("a.npy", npy_bytes(np.eye(2)))
    for line in pins["convert_arguments"]:
        assert convert.run(*line.split()).returncode == 0, line
