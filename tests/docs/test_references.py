"""What the manual names is there: links, commands, options, files and variables."""

import posixpath
import re
import shlex

import pytest
from pages import BLOCKS, PAGES

from sandbox import ROOT, Sandbox

# In the manual, kernels/ and include/ are mostly the reader's own.
FOLDERS = (
    ".ci base bench c cache cli cmake compile core examples frontend include/ktune jit plugins "
)
FOLDERS = (FOLDERS + "project python scripts tests tuner worker").split()
SCRIPTS = [(str(block), script) for block in BLOCKS for script, _ in block.steps]
SPANS = [(page.name, span) for page in PAGES.values() for span in page.spans]


@pytest.fixture(scope="module")
def code():
    """The text of all but the manual."""
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*")]
    files += ROOT.glob("CMake*")
    return "".join(
        file.read_text(errors="replace")
        for file in files
        if file.is_file() and file.suffix not in (".md", ".pyc") and file.parent.name != "docs"
    )


@pytest.fixture(scope="module")
def helps(tmp_path_factory):
    """Each command's help, by its name."""
    box = Sandbox(tmp_path_factory.mktemp("helps"))
    names = re.findall(r"^  ((?:cache )?\w+)", box.ktune("--help").stdout, re.MULTILINE)
    return {name: box.ktune(*name.split(), "--help").stdout for name in names}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES.values():
        for link in re.findall(r"\]\((?!\w+:)([^)]*)\)", re.sub("`[^`]+`", "", page.prose)):
            file, _, anchor = link.partition("#")
            name = posixpath.normpath(f"{page.name}/../{file}") if file else page.name
            if not (ROOT / name).exists() or (anchor and anchor not in PAGES[name].anchors):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_links_every_page():
    assert {name for name in PAGES if f"]({name})" not in PAGES["README.md"].prose} == {"README.md"}


def test_each_page_has_an_example_before_its_first_section():
    openings = {
        name: page.text.split("\n## ")[0]
        for name, page in PAGES.items()
        if name.startswith("docs/") and name != "docs/architecture.md"
    }
    assert [name for name, opening in openings.items() if "```" not in opening] == []


def test_shell_blocks_parse(box):
    for place, script in SCRIPTS:
        done = box.run("bash", "-n", "-c", script, status=None)
        assert (done.returncode, done.stderr) == (0, ""), place


def test_ktune_takes_the_commands_and_options(box):
    lines = {}
    for place, text in SCRIPTS + SPANS:
        text = re.sub(r"(^|\s)#.*", "", text.replace("\\\n", ""))
        for line in re.findall(r"(?:^|[ (]|bin/)ktune ([a-z-][^\n|&;)\\]*)", text, re.MULTILINE):
            lines[line.removesuffix("...")] = place
    assert len(lines) > 50
    for line, place in lines.items():
        # The other options are parsed before this one is obeyed.
        done = box.ktune(*shlex.split(line.partition(" -- ")[0]), "--help", status=None)
        assert done.returncode == 0, f"{place}: ktune {line}\n{done.stderr}"


def test_every_command_and_option_is_described(helps):
    spans = "\n".join(span for _, span in SPANS)
    table = PAGES["docs/command.md"].spans
    missing = [name for name in helps if not any(name.split()[-1] in s.split()[:2] for s in table)]
    for text in helps.values():
        for short, long in re.findall(r"^  (?:(-\w) \[ )?(--[\w-]+)", text, re.MULTILINE):
            if not re.search(rf"(?<![\w-])({short or long}|{long})(?![\w-])", spans):
                missing.append(long)
    assert missing == []


def test_files_of_the_repository_exist():
    pattern = rf"(?<![\w/.<-])(?:{'|'.join(map(re.escape, FOLDERS))})/[\w/.-]*"
    named = [(place, path) for place, text in SCRIPTS + SPANS for path in re.findall(pattern, text)]
    assert len(named) > 50
    assert [(place, path) for place, path in named if not (ROOT / path).exists()] == []


def test_variables_and_built_programs_are_in_the_code(code):
    """That docs/command.md lists just the variables that are read is tested with the man page."""
    named = {
        (page.name, name)
        for page in PAGES.values()
        for pattern in (r"\bKTUNE_\w+", r"(?<=-D)(?!CMAKE_)\w+(?==)", r"(?<=release/bin/)[\w-]+")
        for name in re.findall(pattern, page.text)
    }
    words = set(re.findall(r"[\w-]+", code)) | set(re.findall(r"(?<=-D)\w+", code))
    assert sorted((page, name) for page, name in named if name not in words) == []
