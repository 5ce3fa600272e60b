"""Reading a user's YAML file as text, within limits, with errors in plain words."""

from pathlib import Path
from typing import Any

import yaml

from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.errors import UserError


class _TextLoader(yaml.SafeLoader):
    """Keeps scalars as text, since YAML would read the label `no` as false and the id 010 as 8."""

    aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.aliases += self.check_event(yaml.AliasEvent)
        check_limit("The YAML file", "aliases", self.aliases)
        node = super().compose_node(parent, index)
        if isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null"):
            node.tag = "tag:yaml.org,2002:str"
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        check_limit(str(path), "bytes of YAML", path.stat().st_size)
        content = yaml.load(path.read_bytes(), _TextLoader) or {}
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}, is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"{path} is not YAML text. Save it as UTF-8.") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` lines, starting with `version: 1`.")
    if content.get("version", "1") != "1":
        raise UserError(f"{path} is not of `version: 1`, the only one that this release reads.")
    return {**content, "version": 1} if "version" in content else content
