"""The errors that a user can act on. The command prints them without a traceback."""


class TorchCdkError(Exception):
    """Its message gives the cause and the fix."""


class SettingsError(TorchCdkError):
    """A settings file, or a file that it names, is wrong."""


class BuildError(TorchCdkError):
    """A function or a layer could not be built."""


class FunctionDied(TorchCdkError):
    """A function that runs locally failed to start, exited or timed out."""

    signal: int | None = None
    """The one that ended it, if one did."""


class Misfit(BuildError):
    """The settings do not fit the model."""


class Refusal(BuildError):
    """The builder ran, and would not have the model on this engine. It would say the same again."""


class Inexact(Refusal):
    """A quantized model does not answer as its original does. One with more float in it may."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause, self.advice = cause, advice
