import io
import json
import re
import zipfile
from functools import partial

import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.urls import reverse

from assessment import optimizer_inputs
from assessment.jobs import marks
from assessment.models import CourseGrade, Mark, ReportMark, Review
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.marks import get_latest_marksheet
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.appeals import answer_appeal, create_appeal
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import override_points
from courses.exceptions import ActionError
from courses.models import Invitation, Member, User
from courses.services.invitations import renew_invitation
from courses.services.members import reinstate_member, update_member
from tests.support import factories, pages
from tests.support.terms import dump_database_rows, make_term, read_directory_files

CONFIRMATION_DATA = {"understood": "on"}


@pytest.fixture
def term(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return make_term()


@pytest.fixture
def site_admin_client(db):
    return pages.create_signed_in_client(factories.make_user(is_admin=True))


def read_export(response):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content)))
    return archive, json.loads(archive.read("data.json"))


def test_the_export_holds_their_details_work_and_results(term, site_admin_client):
    archive, data = read_export(site_admin_client.post(reverse("person-export", args=[term.quill.user_id])))
    (course,) = data["courses"]
    closed, current = course["tasks"]
    assert (data["account"]["name"], course["roster"]["student_id"]) == ("Zoë Quill", "quill-1")
    assert "password" not in data["account"]
    (token,) = data["account"]["api_tokens"]
    assert token["name"] == "Quill's script" and "digest" not in token
    assert [review["comment"] for review in closed["reviews_written"]] == ["Regards, Quill."] * 3
    (answer,) = closed["reviews_written"][0]["revisions"][0]["answers"]
    assert (answer["title"], answer["comment"]) == ("Overall rating", "On this point, Quill.")
    assert closed["self_assessment"]["comment"] == "I, Quill."
    assert closed["released_result"]["points"] == course["released_grades"][0]["grade"] == 71.5
    assert data["account"]["lms_users"] == [{"lms": "Canvas", "user_id": "quill-in-lms"}]
    assert (course["lms"]["user_id"], course["lms"]["marks_sent"][0]["points"]) == ("quill-in-lms", 71.5)
    assert closed["appeals"][0]["text"] == "Please look again. Quill"
    assert [archive.read(version["file"]) for version in current["report_versions"]] == [b"Quill's essay"] * 2


def test_the_export_names_nobody_else_and_holds_no_unreleased_mark(term, site_admin_client):
    override_points(
        term.closed_task, author=term.quill, points=12.345, reason="Not final.", actor=term.staff_user
    )
    factories.run_jobs()
    _, data = read_export(site_admin_client.post(reverse("person-export", args=[term.quill.user_id])))
    text = json.dumps(data)
    assert "Person 0" not in text and "@example.edu" not in text.replace("quill@example.edu", "")
    assert "12.345" not in text and "Not final" not in text


def test_export_holds_nothing_that_is_for_staff_only(term, site_admin_client):
    def export_course():
        _, data = read_export(site_admin_client.post(reverse("person-export", args=[term.quill.user_id])))
        return data["courses"][0]

    before = export_course()
    review = Review.objects.filter(rater=term.quill, task=term.closed_task).first()
    block_pair(course=term.quill.course, first=term.quill, second=review.report.author, actor=term.staff_user)
    override_points(
        term.closed_task, author=term.quill, points=20, reason="Unreleased.", actor=term.staff_user
    )
    assert export_course() == before

    assert not re.findall(r'"\w*(?:rank|ability|flag|severity|consistency)\w*":', json.dumps(before))
    result = before["tasks"][0]["released_result"]
    assert (result["status"], result["mark"]) == ("override", None)


def test_erasure_leaves_no_trace_of_the_person(term, site_admin_client, tmp_path):
    assert (
        site_admin_client.post(
            reverse("person-erase", args=[term.quill.user_id]), CONFIRMATION_DATA
        ).status_code
        == 302
    )
    assert [table for table, rows in dump_database_rows().items() if "quill" in repr(rows).lower()] == []
    assert set(read_directory_files(tmp_path).values()) == {b"Another essay"}


def test_erasure_leaves_the_marks_of_others_as_they_were(term, site_admin_client):
    def get_results():
        tables = Mark.objects.exclude(member=term.quill), ReportMark.objects.all(), CourseGrade.objects.all()
        return [list(rows.values()) for rows in tables]

    def get_points():
        return dict(
            get_latest_marksheet(term.closed_task)
            .marks.exclude(member=term.quill)
            .values_list("member", "points")
        )

    before, points_before = get_results(), get_points()
    rated_author = Review.objects.filter(rater=term.quill).first().report.author
    ratings = get_feedback(term.closed_task, rated_author).ratings
    site_admin_client.post(reverse("person-erase", args=[term.quill.user_id]), CONFIRMATION_DATA)
    factories.run_jobs()
    assert get_results() == before
    assert get_feedback(term.closed_task, rated_author).ratings == ratings

    term.closed_task.recompute_all = True
    term.closed_task.save(update_fields=["recompute_all"])
    invalidate_marks(term.closed_task)
    factories.run_jobs()
    assert get_points() == pytest.approx(points_before)


def test_marks_that_were_being_computed_do_not_bring_an_erased_reason_back(
    term, site_admin_client, monkeypatch
):
    def erase_then_serialize(inputs):
        monkeypatch.setattr(marks, "serialize_analysis_inputs", serialize_inputs)
        site_admin_client.post(reverse("person-erase", args=[term.quill.user_id]), CONFIRMATION_DATA)
        return serialize_inputs(inputs)

    serialize_inputs = optimizer_inputs.serialize_analysis_inputs
    monkeypatch.setattr(marks, "serialize_analysis_inputs", erase_then_serialize)
    override_points(
        term.closed_task, author=term.quill, points=50, reason="Quill was ill.", actor=term.staff_user
    )
    factories.run_jobs()
    assert set(Mark.objects.values_list("override_reason", flat=True)) == {""}


def test_an_appeal_or_an_answer_that_waited_for_the_erasure_is_refused(term, site_admin_client):
    appeal = term.quill.appeals.get()
    site_admin_client.post(reverse("person-erase", args=[term.quill.user_id]), CONFIRMATION_DATA)
    with pytest.raises(ActionError, match="not a learner"):
        create_appeal(task=term.closed_task, author=term.quill, text="Once more. Quill")
    with pytest.raises(ActionError, match="erased"):
        answer_appeal(appeal, answer="No, Quill.", actor=term.staff_user)


def test_someone_who_never_had_an_account_is_exported_and_erased(course, site_admin_client):
    member = Member.objects.create(course=course, name="Ada Quill", email="ada@example.edu", username="quill")
    _, data = read_export(site_admin_client.post(reverse("member-export", args=[member.pk])))
    assert (data["account"], data["courses"][0]["roster"]["username"]) == (None, "quill")
    site_admin_client.post(reverse("member-erase", args=[member.pk]), CONFIRMATION_DATA)
    member.refresh_from_db()
    assert (member.name, member.email, member.username) == ("Erased person", "", "")


def test_erased_member_cannot_be_restored_invited_or_edited(instructor, learners, site_admin_client):
    member, instructor_client = learners[0], pages.create_signed_in_client(instructor)
    site_admin_client.post(reverse("person-erase", args=[member.user_id]), CONFIRMATION_DATA)
    page = instructor_client.get(reverse("member", args=[member.pk])).text
    assert "was erased on" in page and "Bring back" not in page

    for action in reinstate_member, partial(update_member, email="ada@example.edu"):
        with pytest.raises(ActionError, match="erased"):
            action(member, actor=instructor.user)
    with pytest.raises(ActionError):
        renew_invitation(member, actor=instructor.user)
    assert not Invitation.objects.filter(member=member).exists()
    with pytest.raises(IntegrityError), transaction.atomic():
        Member.objects.filter(pk=member.pk).update(withdrawn_at=None)


def test_a_membership_under_the_same_address_is_pointed_out_and_left_alone(course, site_admin_client):
    user = factories.make_user()
    other_member = Member.objects.create(course=course, name="Someone", email=user.email)
    url = reverse("person-erase", args=[user.pk])
    assert reverse("member", args=[other_member.pk]) in site_admin_client.get(url).text
    site_admin_client.post(url, CONFIRMATION_DATA)
    assert Member.objects.get(pk=other_member.pk).name == "Someone"


def test_erasure_needs_confirming_and_keeps_the_only_instructor_and_admin(instructor, site_admin_client):
    url = reverse("person-erase", args=[instructor.user_id])
    assert "required" in site_admin_client.post(url).text
    assert "only instructor" in site_admin_client.post(url, CONFIRMATION_DATA).text
    own_url = reverse("person-erase", args=[User.objects.get(is_admin=True).pk])
    assert "only admin" in site_admin_client.post(own_url, CONFIRMATION_DATA).text
    assert User.objects.count() == 2


def test_erasure_can_be_tried_again_when_storage_fails(term, site_admin_client, monkeypatch):
    def raise_storage_error(name):
        raise OSError("Storage is out of reach.")

    before = dump_database_rows()
    monkeypatch.setattr(default_storage, "delete", raise_storage_error)
    assert (
        "Try again"
        in site_admin_client.post(reverse("person-erase", args=[term.quill.user_id]), CONFIRMATION_DATA).text
    )
    assert dump_database_rows() == before


@pytest.mark.parametrize("verb", ["export", "erase"])
def test_only_admins_reach_personal_data(instructor, learners, verb):
    urls = (
        reverse(f"person-{verb}", args=[learners[0].user_id]),
        reverse(f"member-{verb}", args=[learners[0].pk]),
    )
    for member in instructor, learners[0]:
        client = pages.create_signed_in_client(member)
        assert {send(url).status_code for url in urls for send in (client.get, client.post)} == {404}
