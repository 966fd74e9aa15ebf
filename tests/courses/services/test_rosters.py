import csv
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from courses.exceptions import ActionError
from courses.formats.rosters import read_roster
from courses.models import Invitation, Mail, Role
from courses.selectors.rosters import plan_roster_import
from courses.services import rosters
from courses.services.members import update_member, withdraw_member
from courses.services.rosters import RosterImportResult, import_roster
from tests.support.factories import make_course, make_member
from tests.support.pages import create_signed_in_client, get_flash_messages

EXPORT_PATHS = sorted(
    path
    for path in (Path(__file__).parents[1] / "rosters").iterdir()
    if path.stem not in ("expected", "README") and path.suffix
)
EMPTY_IMPORT_RESULT = RosterImportResult(added=0, updated=0, withdrawn=0, returned=0)


@pytest.fixture
def import_text(course, instructor):
    return lambda text, **options: import_roster(
        course, read_roster(text, name="list"), actor=instructor.user, **options
    )


@pytest.fixture
def upload_roster(course, instructor):
    """Return a function that uploads a roster and returns the client and the preview's URL."""

    def upload(**fields):
        client = create_signed_in_client(instructor)
        return client, client.post(reverse("roster-import", args=[course.pk]), fields).url

    return upload


def confirm_import(client, url, **options):
    return client.post(url, {"previewed": client.get(url).context["plan"].fingerprint, **options})


def test_every_export_of_one_class_adds_up_to_one_roster(course, upload_roster):
    for path in EXPORT_PATHS:
        client, url = upload_roster(
            file=SimpleUploadedFile(path.name, path.read_bytes()), domain="example.edu"
        )
        assert confirm_import(client, url).status_code == 302, path.name
    expected = (Path(__file__).parents[1] / "rosters/expected.csv").read_text(encoding="utf-8").splitlines()
    assert list(course.members.learners().order_by("pk").values("name", "email", "student_id")) == list(
        csv.DictReader(expected)
    )
    assert Invitation.objects.count() == 6


def test_importing_again_changes_nothing(import_text, changed_rosters, mail_enabled):
    text = "name,email,student id\nAda,ada@example.edu,012\nBo,bo@example.edu,12"
    assert import_text(text).added == 2
    tokens = set(Invitation.objects.values_list("token"))
    assert import_text(text) == EMPTY_IMPORT_RESULT
    assert set(Invitation.objects.values_list("token")) == tokens
    assert (len(changed_rosters), Mail.objects.count()) == (1, 2)


def test_withdrawing_and_reinstating_are_opt_in(course, import_text, instructor, assistant, learners):
    withdraw_member(learners[0], actor=instructor.user)
    text = f"{learners[0].email}\n{learners[1].email}"
    assert import_text(text) == EMPTY_IMPORT_RESULT
    result = import_text(text, withdraw_absent=True, return_withdrawn=True)
    assert (result.withdrawn, result.returned) == (6, 1)
    assert set(course.members.active()) == {instructor, assistant, *learners[:2]}


def test_staff_in_the_list_stay_as_they_are(course, import_text, assistant):
    assert import_text(f"name,email,group\nSomeone Else,{assistant.email},Red") == EMPTY_IMPORT_RESULT
    assert course.members.get(role=Role.ASSISTANT).name == assistant.name


def test_a_new_address_follows_the_student_id_and_gets_a_new_link(course, import_text):
    import_text("student id,email\n007,old@example.edu")
    token = Invitation.objects.get().token
    assert import_text("student id,email\n7,new@example.edu").updated == 1
    assert course.members.learners().values_list("student_id", "email").get() == ("007", "new@example.edu")
    assert Invitation.objects.get().token != token


def test_missing_details_and_corrected_names_are_kept(course, import_text, instructor):
    text = "first name,last name,email,student id,team\n小明,王,w@example.edu,{},{}\nA,B,a@example.edu,2,Red"
    import_text(text.format("1", "Red"))
    wang = course.members.get(student_id="1")
    update_member(wang, actor=instructor.user, name="王小明")
    import_text(text.format("", ""))
    wang.refresh_from_db()
    assert (wang.name, wang.student_id, wang.team) == ("王小明", "1", "")


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ("X,bo@example.edu,1", r"Row 3 \(X\).*Ada \(student id\); Bo \(e-mail address\)"),
        ("X,ada@example.edu,9", "Ada has the same e-mail address, but the student id 1, not 9"),
        ("X,ada@example.edu,\nY,y@example.edu,1", "Row 4.*Row 3 also matches Ada"),
    ],
)
def test_a_conflict_is_named_and_nothing_is_imported(course, import_text, rows, expected_message):
    import_text("name,email,student id\nAda,ada@example.edu,1\nBo,bo@example.edu,2")
    with pytest.raises(ActionError, match=expected_message):
        import_text(f"name,email,student id\nNew,new@example.edu,3\n{rows}")
    assert course.members.learners().count() == 2


def test_an_unconfirmed_member_gets_no_student_id_until_confirmed(course, import_text):
    unconfirmed_member = make_member(course, is_unconfirmed=True)
    text = f"email,student id\n{unconfirmed_member.email},42"
    assert import_text(text) == EMPTY_IMPORT_RESULT
    import_text(text, confirm_joiners=True)
    unconfirmed_member.refresh_from_db()
    assert (unconfirmed_member.student_id, unconfirmed_member.is_unconfirmed) == ("42", False)


def test_a_stale_preview_withdraws_nobody(course, upload_roster):
    client, url = upload_roster(text="ada@example.edu")
    fingerprint = client.get(url).context["plan"].fingerprint
    new_member = make_member(course)
    page = client.post(url, {"previewed": fingerprint, "withdraw_absent": "on"})
    assert "changed since your preview" in page.text
    assert list(course.members.learners()) == [new_member]


def test_confirming_twice_imports_once(course, upload_roster):
    client, url = upload_roster(text="ada@example.edu")
    confirm_import(client, url)
    assert "imported already" in get_flash_messages(client.post(url))
    assert course.members.learners().count() == 1


def test_a_preview_belongs_to_its_course(course, upload_roster):
    upload_roster(text="ada@example.edu")
    other_instructor = make_member(make_course(), Role.INSTRUCTOR)
    url = reverse("roster-preview", args=[other_instructor.course_id, course.uploads.get().pk])
    assert create_signed_in_client(other_instructor).get(url).status_code == 302


def test_unknown_columns_are_mapped_manually(course, upload_roster):
    client, url = upload_roster(text="Nimi\tTunnus\nAino\t001\nEero\t002")
    assert list(client.get(url).context["error"].header) == ["Nimi", "Tunnus"]
    confirm_import(client, f"{url}&name=Nimi&student_id=Tunnus")
    assert set(course.members.learners().values_list("name", "student_id")) == {
        ("Aino", "001"),
        ("Eero", "002"),
    }


def test_recognised_columns_can_be_chosen_again(upload_roster):
    client, url = upload_roster(text="name\temail\nAda\tada@example.edu")
    assert client.get(f"{url}&choose=1").context["form"].initial["email"] == "email"


def test_a_bad_row_is_named_and_the_pasted_text_is_kept(upload_roster):
    client, url = upload_roster(text="name,email\nAda,ada@example.edu\nBo,bo@example")
    page = client.get(url)
    assert "row 3" in page.text
    assert "Bo,bo@example" in page.text


def test_an_empty_team_column_clears_teams_and_a_missing_one_keeps_them(course, import_text):
    import_text("email,section,team\na@example.edu,A,Red")
    assert import_text("email,section\na@example.edu,A") == EMPTY_IMPORT_RESULT
    assert import_text("email,team\na@example.edu,").updated == 1
    assert course.members.learners().values_list("roster_labels__section", "roster_labels__team").get() == (
        "A",
        "",
    )


def test_absent_learners_are_withdrawn_separately(course, upload_roster, learners):
    client, url = upload_roster(text=learners[0].email)
    confirm_import(client, url, withdraw_ids=[f"{learners[1].pk},{learners[2].pk}", learners[3].pk])
    assert set(course.members.learners()) == {learners[0], *learners[4:]}
    assert course.audit_entries.filter(member__in=learners[1:4]).count() == 3


def test_only_absent_learners_can_be_withdrawn(import_text, instructor, learners):
    for member in instructor, learners[0]:
        with pytest.raises(
            ActionError, match=f"Member {member.pk} is not a learner whom the list leaves out"
        ):
            import_text(learners[0].email, withdraw_ids=[member.pk])
    assert [import_text(learners[0].email, withdraw_ids=[learners[1].pk]).withdrawn for _ in range(2)] == [
        1,
        0,
    ]


def test_the_preview_selects_dropped_learners_and_lists_what_is_unused(upload_roster, learners):
    client, url = upload_roster(
        text=f"email,status,Phone\n{learners[0].email},,1\n{learners[1].email},Dropped,2"
    )
    page = client.get(url)
    assert [member for member, _, is_selected in page.context["absent_rows"] if is_selected] == [learners[1]]
    assert all(text in page.text for text in ("“Phone”", "Row 3:", "Not enrolled (status: Dropped)"))


def test_the_preview_names_the_sections_and_teams_that_are_split(upload_roster):
    rows = [f"s{index}@example.edu,{section},Team 1" for index, section in enumerate([*"AABB", "A and H"])]
    client, url = upload_roster(text="\n".join(["email,section,team", *rows]))
    assert client.get(url).context["notices"] == [
        "Read as several sections: 'A and H'.",
        "Read as a separate team in each section: 'Team 1'.",
    ]


def test_choosing_columns_does_not_offer_a_row_counter_as_the_canvas_id(upload_roster):
    client, url = upload_roster(text="ID\temail\n1\tada@example.edu")
    assert "lms_id" not in client.get(f"{url}&choose=1").context["form"].initial


def test_a_stale_preview_does_not_overwrite_a_newer_value(upload_roster, instructor, learners):
    client, url = upload_roster(text=f"email,team\n{learners[0].email},Red")
    fingerprint = client.get(url).context["plan"].fingerprint
    update_member(learners[0], actor=instructor.user, team="Blue")
    page = client.post(url, {"previewed": fingerprint, "withdraw_ids": learners[1].pk})
    assert "changed since your preview" in page.text
    assert "Blue → Red" in page.text
    assert [member for member, _, is_selected in page.context["absent_rows"] if is_selected] == [learners[1]]


@pytest.mark.parametrize("edit_count", [1, rosters.MAX_OPTIMISTIC_ATTEMPTS])
def test_an_edit_between_planning_and_writing_survives(
    course, import_text, learners, monkeypatch, edit_count
):
    usernames = [f"user{index}" for index in range(edit_count)]
    expected_username = usernames[0]

    def plan_and_edit(*arguments):
        plan = plan_roster_import(*arguments)
        if usernames:
            course.members.filter(pk=learners[0].pk).update(username=usernames.pop())
        return plan

    monkeypatch.setattr(rosters, "plan_roster_import", plan_and_edit)
    import_text(f"email,team\n{learners[0].email},Red")
    learners[0].refresh_from_db()
    assert (learners[0].username, learners[0].team) == (expected_username, "Red")


def test_each_new_member_is_mailed_their_own_link(import_text, mail_enabled):
    import_text("name,email\n" + "\n".join(f"Person {index},p{index}@example.edu" for index in range(5)))
    assert Mail.objects.count() == 5
    for mail in Mail.objects.all():
        assert f"Hello {mail.member.name}," in mail.body
        assert mail.member.invitation.token in mail.body


def test_a_stale_member_form_clears_nothing_even_when_saved_again(import_text, instructor, learners):
    client, url = create_signed_in_client(instructor), reverse("member", args=[learners[0].pk])
    initial_values = client.get(url).context["form"].initial
    import_text(f"email,username,team\n{learners[0].email},ada,Red")
    conflict_page = client.post(url, {**initial_values, "name": "Corrected"})
    assert "Stored now: Red" in conflict_page.text
    learners[0].refresh_from_db()
    assert (learners[0].name, learners[0].team) == (initial_values["name"], "Red")
    assert (
        client.post(url, {field.name: field.value() for field in conflict_page.context["form"]}).status_code
        == 302
    )
    learners[0].refresh_from_db()
    assert (learners[0].name, learners[0].username, learners[0].team) == ("Corrected", "ada", "Red")


def test_an_empty_column_choice_overrides_a_recognised_title(upload_roster):
    client, url = upload_roster(text="email\tteam\nada@example.edu\tRed")
    assert client.get(url).context["plan"].new[0].team == "Red"
    assert client.get(f"{url}&team=").context["plan"].new[0].team == ""
