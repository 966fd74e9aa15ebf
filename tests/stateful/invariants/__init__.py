"""What holds after every step. Importing a module registers its invariants."""

from tests.stateful.invariants import (
    allocation,
    anonymity,
    durability,
    excellent_reports,
    marking,
    progress,
    rater_feedback,
    releases,
    results,
    revising_tasks,
    rubrics,
)

__all__ = [
    "allocation",
    "anonymity",
    "durability",
    "excellent_reports",
    "marking",
    "progress",
    "rater_feedback",
    "releases",
    "results",
    "revising_tasks",
    "rubrics",
]
