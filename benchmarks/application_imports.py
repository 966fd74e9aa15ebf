"""Uploading a roster and a ratings file into a new course."""

from functools import partial

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from assessment.jobs.runner import run_job
from benchmarks.application_steps import ApiDriver, measure_seconds
from courses.models import Role
from courses.tabular import write_csv
from optimizer.simulation.classes import draw_class, draw_course_ratings
from tests.support.factories import make_course, make_member, run_jobs
from tests.support.pages import create_signed_in_client


def _build_roster_file(learner_count: int, *, section: str) -> SimpleUploadedFile:
    rows = (
        f"Given{n},Família{n},{n:07},learner{n}@example.edu,{section}{n % 12}" for n in range(learner_count)
    )
    text = "\r\n".join(["First name,Last name,ID number,Email address,Section", *rows])
    return SimpleUploadedFile("roster.csv", text.encode("utf-8-sig"))


def time_roster_import(learner_count: int) -> list[float]:
    """Return the seconds of a first, an unchanged and a changed import by page, and of one by API."""
    course = make_course()
    client = create_signed_in_client(make_member(course, Role.INSTRUCTOR))

    def upload_file(file: SimpleUploadedFile) -> None:
        url = client.post(reverse("roster-import", args=[course.pk]), {"file": file})["Location"]
        fingerprint = client.get(url).text.split('name="previewed" value="')[1].split('"')[0]
        response = client.post(url, {"previewed": fingerprint, "send_mail": "on"}, follow=True)
        assert "The list is imported" in response.text

    durations = [
        measure_seconds(partial(upload_file, _build_roster_file(learner_count, section=section)))
        for section in "AAB"
    ]
    assert course.members.learners().filter(roster_labels__section__startswith="B").count() == learner_count

    api_course = make_course()
    post = ApiDriver(make_member(api_course, Role.INSTRUCTOR)).client.post
    url = reverse("api-roster-import", args=[api_course.pk])
    durations.append(
        measure_seconds(partial(post, url, {"file": _build_roster_file(learner_count, section="A")}))
    )
    assert api_course.members.learners().count() == learner_count
    return durations


def time_ratings_import(rating_count: int) -> tuple[float, float]:
    """Seconds from choosing the file until its ratings are stored, and until they are marked."""
    rng = np.random.default_rng()
    truth = draw_class(rng, learner_count=rating_count // 30, task_count=5, report_spread=0.7)
    ratings, order = draw_course_ratings(rng, truth, ratings_per_report=6), rng.permutation(rating_count)
    data = write_csv({name: getattr(ratings, name)[order] for name in ("task", "author", "rater", "score")})
    course = make_course()
    client = create_signed_in_client(make_member(course, Role.INSTRUCTOR))

    def upload_file() -> None:
        file = SimpleUploadedFile("ratings.csv", data)
        preview = client.post(reverse("ratings-upload", args=[course.pk]), {"file": file}).url
        client.get(preview)
        client.post(preview, {"low_0": 1, "high_0": 5, "absent_is_missing": "no"})
        run_job(course.jobs.get().pk)

    import_seconds = measure_seconds(upload_file)
    assert sum(task.reviews.count() for task in course.tasks.all()) == rating_count
    return import_seconds, import_seconds + measure_seconds(run_jobs)
