"""The exceptions that mean "your input is wrong", as opposed to "we have a bug"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


class ModelError(InputError):
    """A model cannot be used. Unlike one bad photo, that stops a whole batch."""


def checked_top_k(top_k: int) -> int:
    if top_k < 1:
        raise InputError(f"top_k must be at least 1, not {top_k}")
    return top_k


def first_line(error: BaseException) -> str:
    """Of a library's message, to name the cause in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
