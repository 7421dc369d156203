"""The errors that users can act on."""


class InputError(ValueError):
    """The input or the options cannot be used. The message names the cause, in plain text."""

    @property
    def message(self) -> str:
        """Unlike `str(error)`, this keeps the options that an interface can spell its own way."""
        return self.args[0]


class Absent(InputError):
    """What an option leaves out is not in the log. Its arguments: message, option and name."""

    def __str__(self) -> str:
        return str(self.message)


class UnsupportedLibrary(ImportError):
    """An installed library lacks an unpublished part that the tested version has."""

    def __init__(self, part: str) -> None:
        super().__init__(
            f"Banditscope needs {part}, which the installed version of that library lacks. "
            "Install the versions that Banditscope declares: “pip check” names them."
        )
