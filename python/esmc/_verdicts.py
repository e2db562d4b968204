"""The results of a document's own tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Mismatch:
    """An assertion that does not hold.

    Attributes:
        subject: The value that it is about, such as `max of M.u`.
        place: `file:line:column`
        time: The time.
        expected: What the document expects.
        actual: What the model gives.
        allowed: The difference that the tolerance allows.
    """

    subject: str
    place: str
    time: float
    expected: float
    actual: float
    allowed: float


@dataclass(frozen=True)
class Verdict:
    """The result of one test. It is true if the test has passed.

    Attributes:
        name: `component/id`
        held: How many assertions held.
        assertions: How many it has.
        mismatches: The assertions that were checked and do not hold.
        error: Why some or all assertions could not be checked.
    """

    name: str
    held: int
    assertions: int
    mismatches: tuple[Mismatch, ...]
    error: str | None

    @property
    def passed(self) -> bool:
        """Whether every assertion was checked and holds."""
        return self.error is None and self.held == self.assertions

    def __bool__(self) -> bool:
        return self.passed

    @classmethod
    def _of(cls, fields: Mapping[str, Any]) -> Self:
        mismatches = tuple(Mismatch(**mismatch) for mismatch in fields["mismatches"])
        return cls(fields["name"], fields["held"], fields["assertions"], mismatches, fields["error"])
