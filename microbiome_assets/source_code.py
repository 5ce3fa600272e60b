"""Digests of the package's own code, so that no version number has to be remembered.

The code of a module is its own and that of all that it imports from this package, without
comments and docstrings. It is read as text: parsing it would double the time of `status`.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from microbiome_assets.digests import checksum, digest

_ROOT = Path(__file__).parent
_STRING = "|".join(
    [
        *(rf"{q * 3}(?:[^\\{q}]++|\\.|{q}(?!{q * 2}))*+{q * 3}" for q in "\"'"),
        *(rf"{q}(?:[^\\{q}\n]++|\\.)*+{q}" for q in "\"'"),
    ]
)
# Strings are matched too, so that a # inside one is not taken for a comment.
_COMMENT = re.compile(rf"({_STRING})|#.*?$", re.DOTALL | re.MULTILINE)
_DOCSTRING = re.compile(rf'(\A|:\n)\s*r?(?=""")(?:{_STRING})$', re.DOTALL | re.MULTILINE)
# An import, or a module's name in text, as a registry has it.
_REFERENCE = re.compile(rf"{_ROOT.name}\.([\w.]*\w)(?: import (\([^)]*|.*))?")


def code_digest(text: str) -> str:
    """Of some code, and of every module of this package that it can reach.

    >>> code_digest("x = 1  # One.") == code_digest("x = 1") != code_digest("x = 2")
    True
    """
    code = _bare(text)
    reached: dict[Path, str] = {}
    pending = list(_references(code))
    while pending:
        if (path := pending.pop()) not in reached:
            reached[path], further = _module(path)
            pending += further
    return digest([code, " ".join(sorted(reached.values()))])


def forget_code() -> None:
    """Read the code again, for a process that outlives an upgrade."""
    _module.cache_clear()
    _path_of.cache_clear()
    _data_digest.cache_clear()


def _bare(text: str) -> str:
    code = _COMMENT.sub(lambda match: match[1] or "", text)
    code = "\n".join(filter(None, map(str.rstrip, code.splitlines())))
    return _DOCSTRING.sub(lambda match: match[1].rstrip(), code).strip()


def _references(code: str) -> Iterable[Path]:
    for module, imported in _REFERENCE.findall(code):
        inside = [f"{module}.{name}" for name in re.findall(r"\w+", imported)]
        yield from filter(None, map(_path_of, [module, *inside]))


@cache
def _path_of(name: str) -> Path | None:
    """The file of a module, or of the module that holds a class or a function."""
    base = _ROOT.joinpath(*name.split("."))
    files = [base.with_suffix(".py"), base / "__init__.py"]
    files += [base.parent.with_suffix(".py"), base.parent / "__init__.py"] * ("." in name)
    return next((path for path in files if path.is_file()), None)


@cache
def _module(path: Path) -> tuple[str, list[Path]]:
    code = _bare(path.read_text("utf-8"))
    return digest([code, _data_digest(path.parent)]), list(set(_references(code)))


@cache
def _data_digest(package: Path) -> str:
    """Of the templates and tables in a package's folders that are not packages themselves."""
    folders = [f for f in package.glob("[!_.]*/") if not (f / "__init__.py").exists()]
    return digest([checksum(path) for folder in sorted(folders) for path in _files(folder)])


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!_.]*") if path.is_file())
