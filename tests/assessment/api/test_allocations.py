from assessment.models import Job, Task
from courses.utils.stored_messages import TEXT
from tests.support import factories
from tests.support.api import ApiTestClient


def test_groups_are_formed_swapped_and_published(api, course, learners):
    task = factories.make_task(course, Task.State.OPEN, group_size=4, outside=1)
    path = f"tasks/{task.pk}/allocation/"
    api.expect_error(404, "GET", path)
    job = api("POST", path + "form/")
    Job.objects.update(status=Job.Status.FAILED, error_message=TEXT(text="Out of memory."))
    assert api("GET", f"jobs/{job['id']}/")["error"] == "Out of memory."
    retried_job = api("POST", f"jobs/{job['id']}/retry/")
    factories.run_jobs()
    assert api("GET", f"jobs/{retried_job['id']}/")["status"] == "done"

    def get_groups():
        return {row["member"]["id"]: row["group"] for row in api.get_results(path + "seats/")}

    proposal, original_groups = api("GET", path), get_groups()
    assert proposal["workloads"] == {"4": 8}
    first, *_others, second = original_groups
    assert api("POST", path + "swap/", first=first, second=second)["is_hand_edited"]
    assert get_groups() == {**original_groups, first: original_groups[second], second: original_groups[first]}

    api.expect_error(409, "POST", path + "publish/", proposed_at="2020-01-01T00:00Z")
    assert api("POST", path + "publish/", proposed_at=proposal["proposed_at"])["published_at"]
    assert ApiTestClient(learners[0]).get_results(f"tasks/{task.pk}/mine/reviews/") == []
    api("POST", f"tasks/{task.pk}/start-reviewing/")
    assert api("GET", f"tasks/{task.pk}/")["state"] == "reviewing"
