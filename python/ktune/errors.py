"""What ktune raises. Each message says what failed, where, and why."""


class Error(RuntimeError):
    """Any failure, and the base of the rest."""


class InputError(Error, ValueError):
    """A wrong argument, option or manifest, or an unknown file, kernel, device or target."""


class CompileError(Error):
    """A source did not compile. The message ends with `log`, the compiler's own words."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class DeviceError(Error):
    """A device or its driver refused or failed."""


class TuningError(Error):
    """A search found no configuration that it could trust."""


class CacheError(Error):
    """A cache or bundle could not do what was asked, or lacks a binary that may not be compiled."""
