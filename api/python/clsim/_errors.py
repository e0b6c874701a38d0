"""Exceptions. A bug in a kernel is a finding in a report, never an exception."""


class Error(Exception):
    """Base class of the errors for which clsim produced no report."""


class InputError(Error, ValueError):
    """An invalid option, argument or launch, or a file that cannot be read or written."""


class CompileError(InputError):
    """The source does not compile. The message is the compiler's log."""


class NoVerdictError(Error):
    """The kernel uses an unsupported feature, clsim ran out of memory, or clsim itself failed."""
