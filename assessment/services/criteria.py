"""Giving criteria their ids, which stay the same across a task's rubric versions."""

from collections.abc import Sequence
from dataclasses import replace

from assessment.models import Criterion, Rubric, Task
from assessment.selectors.rubrics import RubricCriterion, serialize_criteria


def match_criterion_ids(
    criteria: Sequence[RubricCriterion], old_criteria: Sequence[RubricCriterion]
) -> list[RubricCriterion]:
    """Return `criteria`, each with the id of the old criterion that it continues, or with None.

    They are matched by id. If none has a known id, as from a client that sends none, they are matched by
    title and then by index.
    """
    has_ids = not {old.id for old in old_criteria}.isdisjoint(criterion.id for criterion in criteria)
    old_ids = [old.id for old in old_criteria]
    if has_ids:
        candidates = [(index, criterion.id) for index, criterion in enumerate(criteria)]
    else:
        same_title_pairs = [
            (index, old_index)
            for index, criterion in enumerate(criteria)
            for old_index, old in enumerate(old_criteria)
            if criterion.title == old.title
        ]
        # Titles can repeat, so an unmoved criterion goes first.
        same_title_pairs.sort(key=lambda pair: pair[0] != pair[1])
        candidates = [(index, old_ids[old_index]) for index, old_index in same_title_pairs]
        candidates += enumerate(old_ids)
    ids: dict[int, int | None] = {}
    for index, criterion_id in candidates:
        if index not in ids and criterion_id in old_ids and criterion_id not in ids.values():
            ids[index] = criterion_id
    return [replace(criterion, id=ids.get(index)) for index, criterion in enumerate(criteria)]


def create_rubric_version(
    task: Task,
    criteria: Sequence[RubricCriterion],
    *,
    version: int = 1,
    old_criteria: Sequence[RubricCriterion] = (),
) -> Rubric:
    """Store `criteria` unvalidated, with a new id for each that continues none of `old_criteria`."""
    known_ids = {old.id for old in old_criteria}
    new_count = sum(criterion.id not in known_ids for criterion in criteria)
    rows = iter(Criterion.objects.bulk_create(Criterion(task=task) for _ in range(new_count)))
    criteria = [
        criterion if criterion.id in known_ids else replace(criterion, id=next(rows).pk)
        for criterion in criteria
    ]
    return task.rubrics.create(version=version, criteria=serialize_criteria(criteria))
