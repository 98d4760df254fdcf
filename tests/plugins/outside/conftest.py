import copy
import sys

import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins

from evalkit.parts.registry import installed


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Makes a distribution visible to this test alone, as installing it would."""
    site = tmp_path / "site"
    site.mkdir()
    Plugins.instance()  # stores the configs of its own plugins, and only once
    monkeypatch.setattr(ConfigStore.instance(), "repo", copy.deepcopy(ConfigStore.instance().repo))
    modules = []

    def add(name, entry_points, source=None):
        info = site / f"{name.replace('-', '_')}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        lines = (f"{key} = {module}\n" for key, module in entry_points.items())
        (info / "entry_points.txt").write_text("[evalkit]\n" + "".join(lines))
        for module in entry_points.values() if source else ():
            (site / f"{module}.py").write_text(source)
            modules.append(module)
        monkeypatch.syspath_prepend(site)
        installed.cache_clear()

    yield add
    for module in modules:
        sys.modules.pop(module, None)
    installed.cache_clear()
