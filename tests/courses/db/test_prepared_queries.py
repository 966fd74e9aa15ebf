import inspect
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Exists, Model, OuterRef
from django.urls import reverse
from django.utils import timezone

from assessment.models import ReportVersion, Task
from courses.db import prepared_queries
from courses.db.prepared_queries import PreparedQuery, update_instance
from courses.models import Course, Member, Role
from tests.support import factories


@pytest.fixture(autouse=True, params=[True, False], ids=["tested Django", "untested Django"])
def is_prepared(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr(prepared_queries, "TESTED_DJANGO_VERSION", (0, 0))
    assert prepared_queries.is_preparation_enabled() == request.param
    return request.param


def get_learners_by_name(name, course_id):
    # The arguments are in a different order than in the SQL, with a constant between them.
    instructors = Member.objects.filter(course=OuterRef("course"), role=Role.INSTRUCTOR)
    learners = Member.objects.filter(course=course_id, role=Role.LEARNER).filter(name=name)
    return learners.select_related("course").annotate(is_staffed=Exists(instructors))


def test_each_call_returns_the_rows_of_the_queryset(course, instructor):
    def describe_members(members):
        return [(member.pk, member.course.created_at, member.is_staffed) for member in members]

    query, courses = PreparedQuery(get_learners_by_name), [course, factories.make_course()]
    names = ["Zoë", "O'Neil; --", "100%s", "", "7"]
    for queried_course in courses:
        for name in names:
            queried_course.members.create(name=name)
    for queried_course in courses:
        for name in names:
            (row,) = describe_members(query(name, queried_course.pk))
            assert [row] == describe_members(get_learners_by_name(name, queried_course.pk))
    assert query.first("Nobody", course.pk) is None


def test_none_does_not_match_null(course):
    course.members.create(name="No account", user=None)
    assert PreparedQuery(lambda user_id: Member.objects.filter(user=user_id))(None) == []


def test_every_query_of_the_application_returns_the_rows_of_its_queryset(course, learners, client):
    def describe_row(row):
        if not isinstance(row, Model):
            return row
        related_rows = {name: describe_row(related) for name, related in row._state.fields_cache.items()}
        return {name: value for name, value in vars(row).items() if name != "_state"}, related_rows

    task = factories.make_rated_task(course, learners, state=Task.State.REVIEWING)
    review = task.reviews.first()
    task.reviews.filter(pk=task.reviews.filter(rater=review.rater).last().pk).update(status="declined")
    task.accommodations.create(member=review.rater, review_by=task.review_by + timedelta(days=1))
    version = ReportVersion.objects.first()
    version.files.create(position=1, original="reports/essay.txt")
    client.force_login(review.rater.user)
    # Imports every module that defines a query.
    reverse("home")
    arguments = {
        "author_id": review.report.author.pk,
        "course_id": course.pk,
        "key": client.session.session_key,
        "member_id": review.rater_id,
        "now": timezone.now(),
        "number": 1,
        "rater_id": review.rater_id,
        "report_id": review.report_id,
        "review_id": review.pk,
        "task_id": task.pk,
        "token": review.token,
        "user_id": review.rater.user_id,
        "version_id": version.pk,
    }
    queries = {
        value
        for name, module in list(sys.modules.items())
        if name.startswith(("assessment.", "courses.", "peerassess."))
        for value in vars(module).values()
        if type(value) is PreparedQuery
    }
    assert len(queries) > 10
    for query in queries:
        values = [arguments[name] for name in inspect.signature(query.get_queryset).parameters]
        expected_rows = list(map(describe_row, query.get_queryset(*values)))
        assert list(map(describe_row, query(*values))) == expected_rows != [], query.get_queryset


def test_preparation_builds_the_sql_once_and_rows_are_read_every_time(course, is_prepared):
    build_arguments = []

    @PreparedQuery
    def get_titles_before(timestamp):
        build_arguments.append(timestamp)
        return Course.objects.filter(created_at__lt=timestamp).values_list("title", flat=True)

    for title in map(str, range(10)):
        Course.objects.update(title=title)
        assert get_titles_before(timezone.now()) == [title]
    assert get_titles_before(course.created_at - timedelta(microseconds=1)) == []
    assert len(build_arguments) == (1 if is_prepared else 11)


def test_a_large_id_is_found_and_one_too_large_for_the_database_matches_nothing(db):
    query, member = (
        PreparedQuery(get_learners_by_name),
        factories.make_course(pk=2**40).members.create(name="Zoë"),
    )
    assert query("Zoë", 2**40) == [member]
    assert query("Zoë", 2**63 - 1) == query("Zoë", 2**63) == query("Zoë", -(10**30)) == []


def test_a_connection_that_was_dropped_between_requests_is_replaced(transactional_db):
    query, course = PreparedQuery(lambda pk: Course.objects.filter(pk=pk)), factories.make_course()
    assert query(course.pk) == [course]
    connection.close()
    assert query(course.pk) == [course]
    if connection.vendor == "postgresql":
        with connection.get_new_connection(connection.get_connection_params()) as other:
            other.execute("SELECT pg_terminate_backend(%s, 60000)", [connection.connection.info.backend_pid])
        # As Django leaves it after a request.
        connection.health_check_done = False
        assert query(course.pk) == [course]


def test_threads_never_get_each_others_rows(transactional_db):
    query = PreparedQuery(lambda pk: Course.objects.filter(pk=pk))
    ids = [factories.make_course().pk for _ in range(4)]

    def fetch_repeatedly(pk):
        try:
            return {query.first(pk).pk for _ in range(50)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(fetch_repeatedly, ids)) == [{pk} for pk in ids]


def test_update_stores_the_changed_fields_of_one_row_and_no_other(course):
    member, other = (course.members.create(name=name) for name in ("Zoë", "Ada"))
    Member.objects.filter(pk=member.pk).update(email="newer@example.edu")
    now = timezone.now()
    update_instance(member, name="O'Neil 100%s", withdrawn_at=now, email=member.email)
    stored = Member.objects.get(pk=member.pk)
    assert (member.name, member.withdrawn_at) == (stored.name, stored.withdrawn_at) == ("O'Neil 100%s", now)
    assert stored.email == "newer@example.edu"
    assert Member.objects.get(pk=other.pk).name == "Ada"
