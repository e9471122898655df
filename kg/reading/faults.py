"""Keeps count of a file's malformed lines, and decides when they are too many."""

from dataclasses import dataclass, field

from kg.errors import InputError
from kg.progress import log

_SHOWN = 5
_PATIENCE = 1000


@dataclass
class Faults:
    name: str
    unit: str = "line"
    strict: bool = False
    """Refuse the first: where a person wrote each line, none may be skipped."""
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def add(self, number: int, reason: str) -> None:
        if self.strict:
            raise InputError(f"{self.at(number)}: {reason}. Mend that {self.unit}.")
        self.count += 1
        if self.count <= _SHOWN:
            self.examples.append(f"{self.unit} {number}: {reason}")
        if self.count >= _PATIENCE and self.count > 0.9 * number:
            raise self._refusal()

    def truncated(self, number: int, reason: str) -> InputError:
        return InputError(
            f"{self.at(number)}: {reason}, so the file looks truncated. Get a full copy, or mend the end."
        )

    def settle(self, sound: int) -> None:
        """Report the faults, given how many records were sound."""
        if self.count > sound:
            raise self._refusal()
        if self.count:
            log.warning("%s: skipped %s", self.name, self._summary())

    def _refusal(self) -> InputError:
        return InputError(f"{self.name} is mostly malformed: {self._summary()} Mend it, or export it again.")

    def _summary(self) -> str:
        examples = "; ".join(self.examples) + ("; ..." if self.count > _SHOWN else "")
        return f"{self.count:,} malformed {self.unit}{'s' * (self.count > 1)} ({examples})."
