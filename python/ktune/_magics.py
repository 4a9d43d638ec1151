"""What `%load_ext ktune` adds to IPython."""

import argparse
import atexit
import keyword
import shlex
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from IPython.core.error import UsageError

from ktune import _faults, _handlers
from ktune._default import default_session
from ktune._engines import Engines
from ktune._native import Device, Kernel, Session
from ktune.errors import CompileError, InputError
from ktune.options import SessionOptions


class Parser(argparse.ArgumentParser):
    def __init__(self, magic: str, description: str) -> None:
        super().__init__(magic, description=description, add_help=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage().strip()}")

    def parse(self, line: str) -> argparse.Namespace:
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            self.error(str(error))
        return self.parse_args(words)


def variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise argparse.ArgumentTypeError(f"{name!r} cannot be the name of a variable")
    return name


def engine_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of engines")
    return int(text)


SESSION = Parser("%ktune_session", "Makes a session, unless NAME already is one.")
SESSION.add_argument("name", metavar="NAME", type=variable)
SESSION.add_argument("--blocking", action="store_true", help="waits sleep, rather than spin")
SESSION.add_argument("--no-cache", action="store_true", help="read and write no cache file")
SESSION.add_argument("--no-autotuning", action="store_true", help="ignore the tuning records")

KERNEL = Parser("%%ktune_kernel", "Compiles the cell, and makes NAME a function to launch.")
KERNEL.add_argument("name", metavar="NAME", type=variable)
KERNEL.add_argument("--entry", help="the kernel's name in the source, if that is not NAME")
KERNEL.add_argument("--session", help="default: the one that %%ktune_session last named")
KERNEL.add_argument("--device", default="", help="a selection, such as cuda:0")
KERNEL.add_argument("--language", choices=["cuda", "hip", "opencl", "c", "c++"])
KERNEL.add_argument("--options", metavar="DICT", help="a variable with a manifest's keys")

LOGGING = Parser("%ktune_logging", "Sends ktune's messages to the console, and to a file.")
LOGGING.add_argument("--level", choices=_handlers.LEVELS, default="info", help="of the console")
LOGGING.add_argument("--file", help="is appended to")
LOGGING.add_argument("--file-level", choices=_handlers.LEVELS, default="debug")

MPI = Parser("%ktune_mpi", "Starts or restarts MPI engines for %%px, with NAME as their client.")
MPI.add_argument("name", metavar="NAME", type=variable)
_action = MPI.add_mutually_exclusive_group(required=True)
_action.add_argument("-n", "--engines", metavar="N", type=engine_count)
_action.add_argument("--stop", action="store_true")


class Magics:
    """The magics of one shell, and what they have started."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.latest: Session | None = None
        self.flags: dict[str, argparse.Namespace] = {}  # With which each session was made.
        self.blocking: list[Session] = []
        self.engines: dict[str, Engines] = {}

        self._register(SESSION, self.session)
        self._register(KERNEL, self.kernel)
        self._register(LOGGING, self.logging)
        self._register(MPI, self.mpi)
        shell.events.register("post_run_cell", self.advise)
        atexit.register(self.stop_engines)

    def _register(self, parser: Parser, action: Callable[..., None]) -> None:
        def magic(line: str, *cell: str) -> None:
            action(parser.parse(line), *cell)

        magic.__doc__ = parser.format_help()
        kind = "cell" if parser.prog.startswith("%%") else "line"
        self.shell.register_magic_function(magic, kind, parser.prog.lstrip("%"))

    def close(self) -> None:
        self.shell.events.unregister("post_run_cell", self.advise)
        atexit.unregister(self.stop_engines)
        self.stop_engines()
        _handlers.remove()

    def session(self, flags: argparse.Namespace) -> None:
        session = self.shell.user_ns.get(flags.name)
        if isinstance(session, Session):
            if self.flags.get(flags.name, flags) != flags:
                print(
                    f"{flags.name} is kept with its earlier options. "
                    f"For new ones, `del {flags.name}` first.",
                    file=sys.stderr,
                )
        else:
            options: SessionOptions = {}
            if flags.no_cache:
                options["cache"] = "off"
            if flags.no_autotuning:
                options["tuning"] = "off"
            session = Session(**options)
            if flags.blocking:
                Device.select().set_blocking(True)
                self.blocking.append(session)
            self.shell.user_ns[flags.name] = session
            self.flags[flags.name] = flags
        self.latest = session

    def _look_up(self, name: str, kind: type) -> Any:
        if not isinstance(value := self.shell.user_ns.get(name), kind):
            raise UsageError(f"there is no {kind.__name__} called {name}")
        return value

    def kernel(self, flags: argparse.Namespace, cell: str) -> None:
        session = self._look_up(flags.session, Session) if flags.session else self.latest
        options = dict(self._look_up(flags.options, dict)) if flags.options else {}
        if flags.language:
            options["language"] = flags.language
        # The magic's own line counts, so that the compiler's line numbers are the cell's.
        try:
            kernel = Kernel.from_source("\n" + cell, flags.entry or flags.name, **options)
            function = (session or default_session()).get(kernel, flags.device)
        except (CompileError, InputError) as error:
            lines = str(error).splitlines()
            if "has no kernel" in str(error) and not flags.entry:
                lines.append(f"For a kernel that is not called {flags.name}, give --entry.")
            # A traceback through the magic would only bury the message.
            vars(error)["_render_traceback_"] = lines.copy
            raise
        if session in self.blocking:
            function.device.set_blocking(True)
        self.shell.user_ns[flags.name] = function

    def logging(self, flags: argparse.Namespace) -> None:
        try:
            _handlers.install(flags.level, flags.file, flags.file_level)
        except OSError as error:
            raise UsageError(f"cannot write {flags.file}: {error.strerror}") from None

    def mpi(self, flags: argparse.Namespace) -> None:
        if running := self.engines.pop(flags.name, None):
            if self.shell.user_ns.get(flags.name) is running.client:
                del self.shell.user_ns[flags.name]
            running.stop()
        if not flags.stop:
            self.engines[flags.name] = Engines(flags.engines)
            self.shell.user_ns[flags.name] = self.engines[flags.name].client

    def stop_engines(self) -> None:
        while self.engines:
            self.engines.popitem()[1].stop()

    def advise(self, result: Any) -> None:
        if result and result.error_in_exec and (advice := _faults.advice(result.error_in_exec)):
            print(advice, file=sys.stderr)
