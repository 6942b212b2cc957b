"""The project's own checks can fail."""

import re
import shutil
import subprocess
from pathlib import Path

import lint
import pytest
import tidy


def faults(file, header):
    return lint.include_faults(Path(file), f'#include "{header}"  // "why"\n')


@pytest.mark.parametrize(
    "file, header",
    [
        ("core/pool/a.cpp", "core/pool/b.h"),
        ("core/pool/a.cpp", "core/tuner/b.h"),
        ("core/os/a.cpp", "core/time.h"),
        ("core/log.h", "core/os/mutex.h"),
        ("net/work/a.cpp", "net/session/b.h"),
        ("net/flow/a.cpp", "core/pool/b.h"),
        ("service/host/windows/a.cpp", "service/host/host.h"),
        ("service/host/windows/a.cpp", "windows.h"),
        ("service/service.cpp", "service/cli/a.h"),
    ],
)
def test_an_include_may_point_down(file, header):
    assert faults(file, header) == []


@pytest.mark.parametrize(
    "file, header, advice",
    [
        ("core/tuner/a.cpp", "core/pool/b.h", "room pool is not below tuner"),
        ("core/tuner/deeper/a.cpp", "core/pool/b.h", "room pool is not below tuner"),
        ("core/text.h", "core/os/mutex.h", "room os is not below ."),
        ("net/echo/a.cpp", "net/work/b.h", "room work is not below echo"),
        ("service/host/a.cpp", "service/host/windows/b.h", "is not below host"),
        ("service/host/posix/a.cpp", "service/host/windows/b.h", "is not below host/posix"),
        ("net/attic/a.cpp", "net/options.h", "add its room, attic"),
        ("core/pool/a.cpp", "net/options.h", "may not include net/options.h"),
        ("service/host/a.cpp", "windows.h", "may not include windows.h"),
    ],
)
def test_an_include_may_not_point_up_or_sideways(file, header, advice):
    (fault,) = faults(file, header)
    assert fault.startswith(file) and advice in fault


@pytest.fixture
def findings(tmp_path, monkeypatch):
    """Those for a source file that includes a header with the given text."""
    monkeypatch.setattr(tidy, "PASSES", tmp_path / "passes")
    shutil.copy(tidy.ROOT / ".clang-tidy", tmp_path)
    (tmp_path / "core").mkdir()
    (tmp_path / "a.cpp").write_text('#include "core/a.h"\nint use() { return value(); }\n')

    def run(header):
        (tmp_path / "core/a.h").write_text(header)
        tidy.digest_of.cache_clear()
        return tidy.findings(tidy.Unit((tmp_path / "a.cpp",), ("-std=c++20",)))

    return run


CLEAN = "inline int value() { return 1; }\n"
UNGUARDED = """struct __attribute__((capability("mutex"))) Mutex {};
inline Mutex mutex;
inline int count __attribute__((guarded_by(mutex)));
inline int value() { return count; }
"""


def test_a_guarded_value_needs_its_mutex(findings):
    assert "requires holding mutex" in findings(UNGUARDED)


def test_the_path_analyzer_runs(findings):
    assert "core.NullDereference" in findings("inline int value() { int* p{}; return *p; }\n")


def test_a_pass_is_remembered_until_a_header_or_a_setting_changes(findings, tmp_path, monkeypatch):
    assert findings(CLEAN) == ""
    assert findings(UNGUARDED) and findings(UNGUARDED)
    monkeypatch.setattr(tidy, "check", lambda *_: subprocess.CompletedProcess([], 1, "ran"))
    assert findings(CLEAN) == ""
    (tmp_path / ".clang-tidy").write_text("Checks: '*'\n")
    assert findings(CLEAN)


def test_each_source_of_a_unit_is_checked_in_full_and_named(findings, tmp_path):
    (tmp_path / "first.cpp").write_text("int one() { return 1; }\n")
    (tmp_path / "second.cpp").write_text(
        "constexpr int kUnused = 1;\nint two() { int* p{}; return *p; }\n"
    )
    sources = (tmp_path / "first.cpp", tmp_path / "second.cpp")
    text = tidy.findings(tidy.Unit(sources, ("-std=c++20", "-Wall")))
    assert re.search(r"second.cpp:1:.*unused-const-variable", text)
    assert re.search(r"second.cpp:2:.*core.NullDereference", text)
