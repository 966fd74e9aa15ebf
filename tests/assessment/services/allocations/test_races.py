from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from assessment.models import Task
from assessment.services.allocations.proposals import publish_allocation
from assessment.services.task_states import close_task, start_reviewing
from tests.support.allocations import count_raters_by_author, make_proposed_task
from tests.support.factories import make_member


@pytest.mark.django_db(transaction=True)
def test_concurrent_task_actions_take_effect_once(course, learners):
    task, barrier = make_proposed_task(course), Barrier(3)
    make_member(course)

    def run_action(action):
        thread_task = Task.objects.get(pk=task.pk)
        barrier.wait()
        try:
            action(task=thread_task, actor=None)
        finally:
            connection.close()

    for action in publish_allocation, start_reviewing, close_task:
        entry_count = course.audit_entries.count()
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(run_action, [action] * 3))
        assert course.audit_entries.count() == entry_count + 1
        if action is publish_allocation:
            assert len(count_raters_by_author(task)) == 17
