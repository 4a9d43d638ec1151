"""interface.txt lists the names that the manual shows. One that a release has shown goes only with
an upgrade step in the changelog. The file is written by
`PYTHONPATH=tests python3 tests/compatibility/interface.py > tests/compatibility/interface.txt`.
"""

from pathlib import Path

import pytest
from interface import commands, exports, functions, python_names, shown

from sandbox import BUILD

PINNED = Path(__file__).with_name("interface.txt").read_text().splitlines()


@pytest.mark.parametrize(
    ("prefix", "offered"), [("ktune::", functions), ("ktune ", commands), ("ktune.", python_names)]
)
def test_nothing_is_lost_or_added_unawares(prefix, offered):
    assert set(shown(offered())) == {name for name in PINNED if name.startswith(prefix)}


def test_the_library_exports_nothing_of_its_dependencies():
    for _, name in exports(BUILD / "lib/libktune.so"):
        assert name.split(" for ")[-1].startswith("ktune::")


def test_a_plugin_exports_one_symbol():
    plugins = list((BUILD / "lib/ktune/plugins").iterdir())
    assert plugins
    for plugin in plugins:
        assert exports(plugin) == [("T", "ktune_get_plugin")]
