"""Which tests run together, and which not against a sanitized build.

A test is named as pytest prints it, without the folder, and `*` matches anything.
"""

from fnmatch import fnmatchcase

import pytest

# Tests that say nothing about a sanitized build, or cannot pass with one, and why.
NOT_SANITIZED = {
    "test_embed.py::test_the_example_through_fetch_content": "builds a library of its own",
    "test_faults.py::test_running_out_of_descriptors*": "UBSan needs descriptors to check a call",
    "test_packages.py::test_the_deb*": "packs the release build",
    "test_packages.py::test_systemd_accepts_the_unit*": "packs the release build",
}

# Tests that use one of these fixtures run in turn, in one process: Wine has one set of service
# names and one installer, and the others are costly to make twice.
GROUPS = {"new_service": "services", "msis": "services", "prefix": "embed", "browser": "browser"}


def matches(item, pattern):
    return fnmatchcase(f"{item.path.name}::{item.originalname}", pattern)


def why_not_sanitized(item):
    platform = item.callspec.params.get("platform") if hasattr(item, "callspec") else None
    if platform == "windows" or "wine" in item.fixturenames:
        return "runs tidepool.exe"
    if marker := item.get_closest_marker("not_sanitized"):
        return marker.args[0]
    return next((why for pattern, why in NOT_SANITIZED.items() if matches(item, pattern)), None)


def arrange(config, items):
    for item in items:
        if group := next((GROUPS[name] for name in GROUPS if name in item.fixturenames), None):
            item.add_marker(pytest.mark.xdist_group(group))
        if config.getoption("sanitized") and (why := why_not_sanitized(item)):
            item.add_marker(pytest.mark.skip(reason=f"not with a sanitizer: {why}"))
    # The groups take longest, so they start first.
    items.sort(key=lambda item: item.get_closest_marker("xdist_group") is None)
