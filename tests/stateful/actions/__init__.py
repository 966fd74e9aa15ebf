"""What people do in a term. Importing a module registers its actions: see `registry.register_action`."""

from tests.stateful.actions import (
    allocations,
    excellent_reports,
    exemplars,
    imports,
    learners,
    marking,
    moderation,
    rater_feedback,
    releases,
    revising_tasks,
    roster,
    rubrics,
    self_assessments,
    tasks,
)

__all__ = [
    "allocations",
    "excellent_reports",
    "exemplars",
    "imports",
    "learners",
    "marking",
    "moderation",
    "rater_feedback",
    "releases",
    "revising_tasks",
    "roster",
    "rubrics",
    "self_assessments",
    "tasks",
]
