"""How long and how fast MOCO-GCN is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """Full-batch Adam: first the views alone, then with co-training and the VCDN."""

    warm_epochs: int
    warm_rate: float
    joint_epochs: int
    joint_rate: float
    vcdn_rate: float
    # Pseudo-labels, and any hidden share, are drawn afresh after this many epochs.
    round_epochs: int

    @property
    def epochs(self) -> int:
        return self.warm_epochs + self.joint_epochs


SCHEDULES = {
    "default": Schedule(10, 5e-4, 10, 5e-4, 2e-3, round_epochs=5),
    "published": Schedule(200, 1e-3, 2000, 1e-2, 1e-2, round_epochs=10),
}
