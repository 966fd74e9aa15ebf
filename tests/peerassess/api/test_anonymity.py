import io
import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from pypdf import PdfWriter

from assessment.models import Report, ReportVersion, Review, Task
from courses.models import Member
from tests.peerassess.api.examples import build_example_requests, get_operations, make_example_course
from tests.support import factories
from tests.support.api import ApiTestClient

# Ids from here on have nine digits, so they cannot be mistaken for a mark or a count.
FIRST_ID = 700_000_000


def use_distinct_id_ranges():
    """Each table gets a range of its own."""
    tables = [
        "courses_user",
        "courses_member",
        "assessment_report",
        "assessment_reportversion",
        "assessment_review",
    ]
    with connection.cursor() as cursor:
        for index, table in enumerate(tables):
            last_id = FIRST_ID + index * 1_000_000
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
            else:
                cursor.execute(f"ALTER TABLE {table} ALTER id RESTART WITH {last_id + 1}")


def get_identifying_strings(peer):
    strings = [peer.name, peer.email, peer.student_id, peer.username, peer.pk, peer.user_id]
    for report in peer.reports.submitted():
        strings.append(report.pk)
        for version in report.versions.all():
            strings.append(version.pk)
            for file in version.files.all():
                strings += [file.original_name, file.original.name, file.cleaned.name]
            strings.append(version.created_at.strftime("%H:%M:%S.%f"))
    for review in peer.reviews_given.all():
        strings += [
            review.pk,
            review.token,
            review.submitted_at and review.submitted_at.strftime("%H:%M:%S.%f"),
        ]
    return [
        str(string)
        for string in strings + list(Review.objects.filter(report__authors=peer).values_list("pk", flat=True))
        if string
    ]


def test_no_name_id_or_time_of_a_peer_reaches_a_learner(db):
    use_distinct_id_ranges()
    example_course = make_example_course()
    learner, *peers = example_course.learners
    # The factory gives everyone the same time.
    Report.objects.submitted().exclude(authors=learner).update(submitted_at=example_course.course.created_at)
    ReportVersion.objects.exclude(report__authors=learner).update(created_at=example_course.course.created_at)
    api, examples = ApiTestClient(learner), build_example_requests(example_course)
    responses = [example.send(api) for example in examples.values()]
    for task in (
        example_course.released,
        example_course.closed,
        example_course.reviewing,
        example_course.published,
    ):
        for name, example in examples.items():
            if example.method == "GET" and set(example.ids) == {"task_id"}:
                responses.append(api.send("GET", get_operations()[name][1].format(task_id=task.pk)))
        for assignment in api.get_results(f"tasks/{task.pk}/mine/reviews/"):
            responses.append(api.send("GET", f"mine/reviews/{assignment['token']}/"))
            if (report := responses[-1].json()["report"]) and report["file"]:
                responses.append(api.send("GET", report["file"]["url"]))
    response_text = "\n".join(f"{response.headers} {response.getvalue().decode()}" for response in responses)

    assert sum(response.status_code < 300 for response in responses) > 40
    assert all(text in response_text for text in (str(learner.pk), learner.email, "Remark 1.", "An essay."))
    assert [
        string for peer in peers for string in get_identifying_strings(peer) if string in response_text
    ] == []
    assert not re.search(r'"(group|outside|corrected|severity|rank|ability)"', response_text)
    # The same search does find them in what staff get.
    staff_text = json.dumps(
        ApiTestClient(example_course.assistant).get_results(f"tasks/{example_course.released.pk}/reviews/")
    )
    assert {peers[0].name, str(peers[0].pk)} <= {
        string for string in get_identifying_strings(peers[0]) if string in staff_text
    }


def test_two_raters_cannot_match_their_keys_and_get_a_file_without_its_author(course, learners):
    author, *raters = learners[:3]
    task = factories.make_task(course, Task.State.REVIEWING)
    writer, pdf = PdfWriter(), io.BytesIO()
    writer.add_blank_page(100, 100)
    writer.add_metadata({"/Author": "Quillfeather"})
    writer.write(pdf)
    own_report = ApiTestClient(author)(
        "PUT", f"tasks/{task.pk}/mine/report/", file=SimpleUploadedFile("Quillfeather.pdf", pdf.getvalue())
    )
    assert ApiTestClient(author)("GET", own_report["version"]["original_url"]) == pdf.getvalue()

    keys = set()
    for rater in raters:
        api = ApiTestClient(rater)
        review = api("GET", f"mine/reviews/{factories.make_review(task, author=author, rater=rater).token}/")
        keys |= {review["token"], review["report"]["key"]}
        response = api.send("GET", review["report"]["file"]["url"])
        content = response.getvalue()
        assert content.startswith(b"%PDF")
        assert "Quillfeather" not in f"{review} {response.headers} {content}"
        for url in own_report["version"]["original_url"], own_report["version"]["file_url"]:
            api.expect_error(404, "GET", url)
    assert len(keys) == 4

    Member.objects.filter(pk=rater.pk).update(withdrawn_at=task.submit_by)
    api.expect_error(404, "GET", review["report"]["file"]["url"])
