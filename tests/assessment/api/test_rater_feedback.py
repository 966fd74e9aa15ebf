from tests.support.api import ApiTestClient, send_with_version
from tests.support.results import release_all_marks


def test_a_note_is_written_read_by_its_rater_and_removed(api, task, learners, instructor):
    learner_api, learner_path = ApiTestClient(learners[0]), f"tasks/{task.pk}/mine/reviewing/"
    path = f"tasks/{task.pk}/raters/{learners[0].pk}/note/"
    empty_note = api("GET", path)
    assert (empty_note["text"], empty_note["updated_at"]) == ("", None)
    api.expect_error(400, "PUT", path)
    note = api("PUT", path, text="Be specific.")
    assert api("PUT", path, text="Be specific.") == note
    assert send_with_version(api, "PUT", path, empty_note["version_tag"], text="Other.") == 412
    learner_api.expect_error(404, "GET", learner_path)

    release_all_marks(instructor)
    feedback = learner_api("GET", learner_path)
    assert (feedback["note"], feedback["votes"], feedback["criteria"]) == ("Be specific.", None, [])
    assert feedback["comparison"] in ("lower", "similar", "higher")
    api("DELETE", path)
    assert learner_api("GET", learner_path)["note"] == ""
