"""A request that the rules do not allow."""

from http import HTTPStatus

from seabench.core.errors import SeabenchError


class Refusal(SeabenchError):
    """Its message is shown to the user, on a page or with this status in the API."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.CONFLICT) -> None:
        super().__init__(message)
        self.status = status
