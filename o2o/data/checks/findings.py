"""What the checks found, and which of it the user has accepted."""

from collections.abc import Collection
from dataclasses import dataclass, field

from o2o.errors import O2OError

MOST_CAUSES = 2


@dataclass
class Findings:
    accept: Collection[str] = ()
    guessed: Collection[str] = ()  # the repairs to make without proof, to rebuild a stored run's data
    failed: dict[str, str] = field(default_factory=dict)  # by check: the cause, the rows and the remedy
    could_repair: set[str] = field(default_factory=set)  # with proof or without
    replay: str = "not checked: this environment's state can't be set from an observation"
    rewards: str = ""  # how they were compared

    def add(self, check: str, message: str) -> None:
        self.failed.setdefault(check, message)

    def may_guess(self, check: str) -> bool:
        self.could_repair.add(check)
        return check in self.guessed

    def may_repair(self, check: str, message: str, is_proven: bool = True) -> bool:
        """What is accepted or unproven stays as it is stored, and is recorded instead."""
        if self.may_guess(check) or (is_proven and check not in self.accept):
            return True
        self.add(check, message)
        return False

    @property
    def accepted(self) -> list[str]:
        return [check for check in self.failed if check in self.accept]

    @property
    def refused(self) -> list[str]:
        return [check for check in self.failed if check not in self.accept]

    def raise_if_refused(self, dataset: str) -> None:
        if self.refused:
            causes = " ".join(self.failed[check] for check in self.refused[:MOST_CAUSES])
            causes += " `o2o inspect` lists more." * (len(self.refused) > MOST_CAUSES)
            names = ",".join([*self.accept, *self.refused])
            remedy = f"If that is intended, pass 'task.accept=[{names}]'"
            raise O2OError(f"{dataset} can't be used as it is. {causes} {remedy}.")
