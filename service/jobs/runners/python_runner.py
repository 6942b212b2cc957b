"""What the server sends to `python -c`. It loads the part of tidepool_runner that serves the job.

The runner imports next to nothing, since whatever it imports would hide a module beside the script.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SOURCES: "dict[str, str]" = {}  # The build puts the parts here.
PACKAGE = "tidepool_runner"
SETTING = "TIDEPOOL_RUNNER_"


class Parts:
    """Finds and loads the package from SOURCES."""

    @staticmethod
    def find_spec(name: str, *_: object) -> "Any":
        if name.partition(".")[0] != PACKAGE:
            return None
        return sys.modules["_frozen_importlib"].ModuleSpec(name, Parts, is_package=name == PACKAGE)

    @staticmethod
    def create_module(_: object) -> None:
        return None

    @staticmethod
    def exec_module(module: "Any") -> None:
        part = module.__name__.partition(".")[2] or "__init__"
        exec(compile(SOURCES[part], f"<tidepool {part}>", "exec"), vars(module))


def load(part: str) -> "Any":
    """Leaves no trace of the package for the script to find."""
    sys.meta_path.insert(0, Parts)
    module = __import__(f"{PACKAGE}.{part}", fromlist=["serve"])
    sys.meta_path.remove(Parts)
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    SOURCES.clear()
    return module


def main() -> None:
    # With -c, Python puts "" where the script's folder belongs, unless an option forbids both.
    adds_folder = sys.path[:1] == [""]
    if adds_folder:
        del sys.path[0]
    import os

    names = [name for name in os.environ if name.startswith(SETTING)]
    settings = {name[len(SETTING) :]: os.environ.pop(name) for name in names}
    settings["SCRIPT"] = os.environ.pop("TIDEPOOL_SCRIPT", "")
    load(settings.get("MODE", "warm")).serve(settings, adds_folder)


if __name__ == "__main__":
    main()
