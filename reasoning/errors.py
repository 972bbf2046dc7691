"""The one exception that means "your input is wrong", as opposed to "we have a bug"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""
