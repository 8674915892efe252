"""Hatch build hook: fills the wheel and the sdist from the list that releases use."""

import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class DistributionHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        if sys.version_info < (3, 15):
            raise RuntimeError(f"grader requires Python 3.15 or later, not {sys.version}.")
        sys.path.insert(0, self.root)
        from grader.authoring.distribution import collect_builtin_files, list_package_files

        included = build_data["force_include"]
        for path in list_package_files():
            included[str(path)] = path.relative_to(self.root).as_posix()
        # The stubs in a checkout may be filled in, so the blank ones are staged here.
        self._staging = tempfile.TemporaryDirectory()
        prefix = "grader/builtin/" if self.target_name == "wheel" else ""
        for name, content in collect_builtin_files().items():
            path = Path(self._staging.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            included[str(path)] = prefix + name

    def finalize(self, version, build_data, artifact_path):
        if version != "editable":
            self._staging.cleanup()
