import html
import re
from dataclasses import asdict
from itertools import count

import pytest
from django.utils import timezone

from assessment.anonymization.tokens import compute_report_version_key
from assessment.models import Report, Review, Task
from assessment.selectors.anonymized import (
    build_assignments,
    get_feedback,
    get_report_for_rater,
    get_reviews_visible_to_raters,
)
from assessment.selectors.deadlines import get_learner_deadlines
from assessment.services.report_files import ReportUpload
from assessment.services.reports import submit_report
from assessment.services.reviews import submit_review
from courses.models import Role
from tests.support.factories import (
    add_rubric,
    get_time_in_hours,
    make_assigned_review,
    make_course,
    make_member,
    make_rated_task,
    make_review,
    make_task,
    make_user,
)
from tests.support.files import make_pdf
from tests.support.pages import build_url, create_signed_in_client
from tests.support.results import mark_and_release

NAMES = "Quennell", "Zephyrine", "Xiomara", "Ystradgynlais"
# Ids long enough not to appear in a page by coincidence.
ID_SEQUENCE = count(735_190_000, 10)
ID_PATTERN = r"73519\d{4}"


@pytest.fixture
def peers(course):
    users = [make_user(pk=next(ID_SEQUENCE), name=name, email=f"{name}@example.edu") for name in NAMES]
    return [make_member(course, user=user, pk=next(ID_SEQUENCE)) for user in users]


def make_reviewed_task(course, peers):
    task = make_task(course)
    for author in peers:
        report = Report.objects.create(pk=next(ID_SEQUENCE), task=task, submitted_at=timezone.now())
        report.authorships.create(task=task, member=author)
        report.versions.create(pk=next(ID_SEQUENCE), number=0, text="Withdrawn text")
        submit_report(
            task=task,
            author=author,
            text="Words",
            upload=ReportUpload(f"{author.name}.pdf", make_pdf(author.name)),
        )
    task.state = Task.State.REVIEWING
    task.save()
    pairs = [(author, rater) for author in peers for rater in peers if author != rater]
    for index, (author, rater) in enumerate(pairs):
        review = make_review(task, author=author, rater=rater, pk=next(ID_SEQUENCE))
        submit_review(review=review, levels=[1 + index % 5], comment=f"Thought {index}")
    return task


def crawl_pages(member):
    """Return the headers and body of every page and download that `member` can reach by links."""
    client, pending_urls, pages = create_signed_in_client(member), {build_url("home")}, {}
    while pending_urls:
        url = pending_urls.pop()
        response = client.get(url, follow=True)
        assert response.status_code == 200, url
        body = response.getvalue().decode("latin-1")
        pages[url] = f"{url}\n{response.headers}\n{body}"
        links = {html.unescape(link) for link in re.findall(r'(?:href|src)="(/[^"#]*)', body)}
        pending_urls |= {
            link for link in links - pages.keys() if not link.startswith(("/static/", "/accounts/"))
        }
    return pages


def test_no_page_or_download_holds_a_peers_name_or_id(course, peers, instructor):
    closed_task = make_reviewed_task(course, peers)
    closed_task.state = Task.State.CLOSED
    closed_task.save()
    mark_and_release(instructor, closed_task)
    make_reviewed_task(course, peers)
    learner, *other_peers = peers
    pages = crawl_pages(learner)
    assert sum("/reviews/" in url and "/file/" in url for url in pages) == 6
    content = "".join(pages.values())
    assert "Thought 0" in content
    for version_id in Report.objects.filter(authors=learner).values_list("versions", flat=True):
        content = content.replace(build_url("report-file", version_id), "")
    secrets = [
        "Withdrawn text",
        "Last-Modified",
        "ETag",
        *(peer.name for peer in other_peers),
    ]
    secrets += [str(token) for token in Review.objects.exclude(rater=learner).values_list("token", flat=True)]
    assert not re.search(ID_PATTERN, content)
    assert [secret for secret in secrets if secret in content] == []


def test_the_objects_for_the_api_hold_no_name_id_or_correction(course, peers, instructor):
    task = make_reviewed_task(course, peers)
    task.state = Task.State.CLOSED
    task.save()
    mark_and_release(instructor, task)
    feedback = get_feedback(task, peers[0])
    visible_objects = [
        feedback,
        *build_assignments(get_reviews_visible_to_raters(peers[:1]), get_learner_deadlines(task, peers[0])),
    ]
    visible_objects += [get_report_for_rater(review) for review in peers[0].reviews_given.all()]
    content = repr([asdict(visible_object) for visible_object in visible_objects])
    assert not re.search("|".join([ID_PATTERN, *NAMES, "outside"]), content)
    assert sorted(feedback.ratings) == [1, 2, 3]


def test_order_and_labels_tell_nothing(course, instructor):
    learners = [make_member(course) for _ in range(20)]
    task = make_rated_task(course, learners, rater_count=5)
    for review in task.reviews.all():
        review.score = int(review.comment[-2])
        review.save()
    mark_and_release(instructor, task)
    feedback = [get_feedback(task, learner) for learner in learners]
    ratings = [result.ratings for result in feedback]
    comments = [tuple(int(comment.text[-2]) for comment in result.comments) for result in feedback]
    assert len(set(ratings)) > 10
    assert len(set(comments)) > 10
    assert sum(scores == indexes for scores, indexes in zip(ratings, comments, strict=True)) < 6
    assignments = build_assignments(
        get_reviews_visible_to_raters(learners).filter(report__authors=learners[0]),
        get_learner_deadlines(task, learners[0]),
    )
    assert len({assignment.label for assignment in assignments}) > 3


@pytest.fixture
def review(course, learners):
    review = make_assigned_review(course, learners[0], learners[1], submit_by=get_time_in_hours(1))
    add_rubric(review.task)
    submit_report(
        task=review.task,
        author=review.report.author,
        upload=ReportUpload("Quennell.pdf", make_pdf("Quennell")),
    )
    return review


def test_a_file_is_served_cleaned_under_a_neutral_name_and_cannot_run_script(review):
    response = create_signed_in_client(review.rater).get(get_report_for_rater(review).files[0].url)
    assert response["Content-Disposition"] == 'inline; filename="report.pdf"'
    assert response["Content-Security-Policy"].startswith("default-src 'none'")
    assert response["X-Content-Type-Options"] == "nosniff"
    assert "no-store" in response["Cache-Control"]
    assert b"Quennell" not in response.getvalue()


def test_an_uploaded_web_page_is_served_as_text(review):
    version = submit_report(
        task=review.task, author=review.report.author, upload=ReportUpload("a.html", b"<script>1</script>")
    )
    client, url = create_signed_in_client(review.report.author), build_url("report-file", version.pk)
    cleaned, original = client.get(url), client.get(f"{url}?original=1")
    assert cleaned["Content-Type"].startswith("text/plain")
    assert all(response["Content-Security-Policy"].endswith("sandbox") for response in (cleaned, original))
    assert original["Content-Disposition"].startswith("attachment")
    assert cleaned.getvalue() == original.getvalue()


def test_files_reach_only_those_they_belong_to(review, learners, assistant):
    version = review.report.author.reports.get().versions.latest()
    review_url, version_url = get_report_for_rater(review).files[0].url, build_url("report-file", version.pk)
    outsider = make_member(make_course(), Role.INSTRUCTOR)

    def get_status_codes(person):
        responses = [
            create_signed_in_client(person).get(url)
            for url in (review_url, version_url, f"{version_url}?original=1")
        ]
        return [response.getvalue() and response.status_code for response in responses]

    assert get_status_codes(review.rater) == [200, 404, 404]
    assert get_status_codes(review.report.author) == get_status_codes(assistant) == [404, 200, 200]
    assert get_status_codes(learners[2]) == get_status_codes(outsider) == [404, 404, 404]
    guessed_url = build_url(
        "review-file", review.token, compute_report_version_key(review.token, version.pk + 1)
    )
    assert create_signed_in_client(review.rater).get(guessed_url).status_code == 404
    Review.objects.update(status=Review.Status.CANCELLED)
    assert get_status_codes(review.rater) == [404, 404, 404]
