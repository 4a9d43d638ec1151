"""The manual's pages, taken apart."""

import re
import textwrap
from dataclasses import dataclass

from sandbox import ROOT

FENCED = re.compile(r"^ *(```+|~~~+)(.*)\n((?s:.*?))^ *\1 *$", re.MULTILINE)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


@dataclass
class Block:
    page: str
    line: int  # Of its first line of text.
    section: str  # As a link to it: "docs/cache.md#trust".
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file(self):
        """The name that it is to be saved under, if its first line is a comment with only that."""
        named = re.match(r"(?://|#) ([\w/]+\.\w+)\n", self.text)
        return named and named[1]

    @property
    def steps(self):
        """Each shell script in it, with the output that is shown for that, or None."""
        if self.language != "console":
            return [(self.text, None)] if self.language == "sh" else []
        before, *parts = re.split(r"^\$ ((?:.*\\\n)*.*\n)", self.text, flags=re.MULTILINE)
        assert not before, f"{self}: a console block starts with `$ `"
        return list(zip(parts[::2], [shown or None for shown in parts[1::2]], strict=True))


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


class Page:
    def __init__(self, name):
        self.name = name
        self.text = (ROOT / name).read_text()
        self.prose = FENCED.sub(lambda found: "\n" * found[0].count("\n"), self.text)
        assert not re.search("```|~~~", self.prose), f"{name} has a fence that was not understood"
        self.anchors = [anchor(heading) for heading in HEADING.findall(self.prose)]
        self.spans = [" ".join(span.split()) for span in re.findall("`([^`]+)`", self.prose)]
        self.blocks = [self.block(found) for found in FENCED.finditer(self.text)]

    def block(self, found):
        line = self.text.count("\n", 0, found.start(3)) + 1
        heading = HEADING.findall("\n".join(self.prose.split("\n")[:line]))[-1]
        section = f"{self.name}#{anchor(heading)}"
        return Block(self.name, line, section, found[2].strip(), textwrap.dedent(found[3]))


PAGES = {
    name: Page(name)
    for pattern in ["README.md", "docs/**/*.md", "examples/*/README.md"]
    for name in sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(pattern))
}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
