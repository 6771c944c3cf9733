"""What the checks found, and which of it the user has accepted."""

from collections.abc import Collection
from dataclasses import dataclass, field

from o2o.errors import O2OError


@dataclass
class Findings:
    accept: Collection[str] = ()
    failed: dict[str, str] = field(default_factory=dict)  # by check: the cause, the rows and the remedy
    replay: str = "not checked: this environment's state can't be set from an observation"
    rewards: str = ""  # how they were compared

    def add(self, check: str, message: str) -> None:
        self.failed.setdefault(check, message)

    def may_repair(self, check: str, message: str) -> bool:
        """What is accepted stays as it is stored, and is recorded instead."""
        if check in self.accept:
            self.add(check, message)
        return check not in self.accept

    @property
    def accepted(self) -> list[str]:
        return [check for check in self.failed if check in self.accept]

    @property
    def refused(self) -> list[str]:
        return [check for check in self.failed if check not in self.accept]

    def raise_if_refused(self, dataset: str) -> None:
        if self.refused:
            causes = " ".join(self.failed[check] for check in self.refused)
            names = ",".join([*self.accept, *self.refused])
            raise O2OError(
                f"{dataset} can't be used as it is. {causes} "
                f"If that is intended, pass 'task.accept=[{names}]'."
            )
