"""The parts of `assay.workspace.git` that the packages above this one use."""

from assay.workspace.git import (
    GitError,
    fields,
    git,
    object_id,
    records,
    repository_prefix,
    repository_top,
    unbound_environment,
)

__all__ = [
    "GitError",
    "fields",
    "git",
    "object_id",
    "records",
    "repository_prefix",
    "repository_top",
    "unbound_environment",
]
