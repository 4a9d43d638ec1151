"""The problems that both tuners get. A case's ktune.toml gives both its sizes and its space."""

import itertools
import tomllib
from pathlib import Path

Config = dict[str, int]
NAMES = ["vector_add", "convolution"]


class Case:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = Path(__file__).resolve().with_name(name)
        table = tomllib.loads((self.folder / "ktune.toml").read_text())["kernel"][name]
        self.source = (self.folder / table["source"]).read_text()
        self.range: list[int] = [table["sizes"][0][size] for size in table["range"]]
        self.space: dict[str, list[int]] = table["tune"]
        del self.space["cache_config"]
        # For each dimension, the parameters whose product is the work items of a block.
        self.divisors = [[f"block_size_{axis}"] for axis in "xyz"[: len(self.range)]]
        for divisors, tile in zip(self.divisors, table.get("per_thread", []), strict=False):
            divisors.append(tile)

    def configs(self) -> list[Config]:
        rows = itertools.product(*self.space.values())
        return [dict(zip(self.space, row, strict=True)) for row in rows]

    def tuned_part(self, config: Config) -> Config:
        return {name: config[name] for name in self.space}

    def is_whole_space(self, configs: list[Config]) -> bool:
        """Whether these are each configuration, once."""
        found = sorted(tuple(self.tuned_part(config).values()) for config in configs)
        return found == sorted(itertools.product(*self.space.values()))
