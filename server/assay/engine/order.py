"""What a front door asks the engine to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from assay.models.conversation import Model
from assay.task.records import Brief
from assay.verify.requirements import Standard


@dataclass(frozen=True)
class Order:
    brief: Brief
    standard: Standard = field(default_factory=Standard)
    """Checks, cases or an evaluator given here replace the configured checks, and need no trust."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """These win over every other source."""
    model: Model | None = None
    """Takes the place of the configured model."""
