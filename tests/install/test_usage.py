"""Completion in the real shells, the man page in the real man, and suggestions."""

import os
import pty
import re
import select

import pytest
from installing import require

from sandbox import KTUNE, ROOT

# What is typed before Tab, and what the line then is.
COMPLETIONS = {
    "ktune bui": "ktune build",
    "ktune --json cac": "ktune --json cache",
    "ktune help doc": "ktune help doctor",
    "ktune --vers": "ktune --version",
    "ktune cache exp": "ktune cache export",
    "ktune cache export a.ktune --no-": "ktune cache export a.ktune --no-sources",
    "ktune build -D N=1 --all-": "ktune build -D N=1 --all-devices",
    "ktune devices --all-": "ktune devices --all-",
    "ktune tune my": r"ktune tune my\ kernel.cu",
    "ktune tune . -o res": "ktune tune . -o results.csv",
    "ktune tune . --output=res": "ktune tune . --output=results.csv",
    "ktune tune . --budget res": "ktune tune . --budget res",
    "ktune build . -I inc": "ktune build . -I include/",
    "ktune init inc": "ktune init include/",
    "ktune doctor res": "ktune doctor res",
    "ktune completion z": "ktune completion zsh",
}
# How each is started, and made to print the line on Ctrl-T and then forget it.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        r"""bind -x '"\C-t": printf "\x02%s\x03" "$READLINE_LINE"; READLINE_LINE='; """
        "source <(ktune completion bash)",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        r"""tell() { printf '\x02%s\x03' $BUFFER; BUFFER= }; zle -N tell; bindkey -e '^T' tell; """
        "autoload compinit; compinit -Du; source <(ktune completion zsh)",
    ),
    "fish": (
        ["fish", "--no-config", "-i"],
        r"""bind \ct 'printf "\x02%s\x03" (commandline); commandline ""'; """
        "ktune completion fish | source",
    ),
}


def read_report(terminal):
    seen = b""
    while not (report := re.search(b"\x02(.*)\x03", seen)):
        assert select.select([terminal], [], [], 120)[0], seen
        seen += os.read(terminal, 4096)
    return report[1].decode()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_paths(box, shell):
    require(shell)
    for name in ["my kernel.cu", "results.csv", "include/a.h", "incomplete.cu"]:
        box.write(name, "")
    command, setup = SHELLS[shell]
    terminal, line = pty.openpty()
    env = {"PATH": f"{KTUNE.parent}:{os.environ['PATH']}", "TERM": "vt100", "INPUTRC": os.devnull}
    streams = {"stdin": line, "stdout": line, "stderr": line}
    with box.start("setsid", "--ctty", *command, env=env, **streams) as process:
        try:
            os.write(terminal, setup.encode() + rb"; printf '\x02\x03'" + b"\n")
            read_report(terminal)
            completed = {}
            for typed in COMPLETIONS:
                os.write(terminal, typed.encode() + b"\t\x14")
                completed[typed] = read_report(terminal).strip()
        finally:
            process.kill()
            os.close(terminal)
            os.close(line)
    assert completed == COMPLETIONS


def test_the_man_page_has_every_command_option_status_and_variable(box):
    require("man")
    page = box.write("ktune.1", box.json("manual")["text"].encode())
    shown = box.run("man", "--warnings", "-l", page, env={"MANWIDTH": 200, "LC_ALL": "C"})
    assert shown.stderr == ""
    sections = dict(re.findall(r"^([A-Z][A-Z ]+)\n(.*?)(?=^\S)", shown.stdout, re.M | re.S))

    overview = box.ktune("--help").stdout
    commands = re.findall(r"^  ((?:cache )?\w+)", overview, re.M)
    described = re.split(r"^   ktune ", sections["COMMANDS"], flags=re.M)[1:]
    for command, text in zip(commands, described, strict=True):
        assert text.startswith(command)
        helped = re.findall(
            r"^  (?:-\w \[ )?(--[\w-]+)", box.ktune(*command.split(), "-h").stdout, re.M
        )
        assert re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", text, re.M) + ["--json", "--help"] == helped
    statuses = re.findall(r"(\d) +(.*)", sections["EXIT STATUS"])
    assert ", ".join(map(" ".join, statuses)) + "." in overview

    read = set()
    folders = "base cache cli compile core jit plugins project tuner worker"
    for folder in folders.split():
        for file in (ROOT / folder).rglob("*.[ch]pp"):
            read.update(re.findall(r'"(KTUNE_[A-Z_]*[A-Z])"', file.read_text()))
    assert set(re.findall(r"KTUNE_\w+", sections["ENVIRONMENT"])) == read
    assert not re.search(r"`|\.md", sections["ENVIRONMENT"])


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("biuld", 'no command "biuld" (did you mean "build"?)'),
        ("cahce stats", 'did you mean "cache"?'),
        ("cache exprot", 'no command "cache exprot" (did you mean "export"?)'),
        ("stats", 'did you mean "cache stats"?'),
        ("--verison", 'did you mean "--version"?'),
        ("build . --kernal=k", 'no option "--kernal" (did you mean "--kernel"?)'),
        ("cache gc -x", 'no option "-x" (known: --max-size, '),
        ("completion zhs", "zsh"),
    ],
)
def test_a_misspelling_gets_a_suggestion(box, typed, says):
    assert says in box.ktune(*typed.split(), status=2).stderr
