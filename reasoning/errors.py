"""The exceptions that mean "your input is wrong", as opposed to "we have a bug"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


class ModelError(InputError):
    """A model cannot be used. Unlike one bad photo, that stops a whole batch."""
