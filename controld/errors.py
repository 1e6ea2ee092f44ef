"""Expected errors. Each message gives the cause and then the next step."""


class InputError(Exception):
    """Something that the user gave us is wrong. Exit status 2."""


class Failure(Exception):
    """The input was fine, but the job could not be done. Exit status 1."""
