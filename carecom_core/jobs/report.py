"""What a run did, and what it has to say."""

from collections import Counter
from dataclasses import dataclass, field

from carecom_core.imaging.formats import some_of


@dataclass
class Report:
    made: int = 0
    exported: int = 0
    """Finished pictures that gained a format or layers."""
    done_before: int = 0
    approved: int = 0
    retouched: list[str] = field(default_factory=list)
    due: list[str] = field(default_factory=list)
    """For a dry run."""
    flagged: dict[str, list[str]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """A note, and the pictures that it is true of."""

    def remark(self, picture: str, note: str) -> None:
        self.remarks.setdefault(note, []).append(picture)

    def lines(self) -> list[str]:
        causes = Counter(self.failed.values())
        counts = {
            "to make": len(self.due),
            "made": self.made,
            "flagged": len(self.flagged),
            "exported": self.exported,
            "already done": self.done_before,
            "approved and kept": self.approved,
            "retouched and kept": len(self.retouched),
            "failed": len(self.failed),
        }
        return [
            *(f"to make: {name}" for name in self.due),
            *(f"note: {note}" for note in sorted(self.notes)),
            *(f"note: {some_of(names)}: {note}" for note, names in self.remarks.items()),
            *(f"kept, as it was retouched: {name}" for name in self.retouched),
            *(f"flagged: {name}: {'; '.join(why)}" for name, why in sorted(self.flagged.items())),
            *(f"failed ({count}): {cause}" for cause, count in causes.items()),
            ", ".join(f"{count} {label}" for label, count in counts.items() if count),
        ]
