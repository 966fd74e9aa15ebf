"""Two courses with an object of every kind, and a user in each relation to the first course.

Every user-editable text contains MARKUP, and every id is too long to appear in a page by coincidence.
"""

from datetime import timedelta
from itertools import count
from types import SimpleNamespace

from allauth.socialaccount.models import SocialAccount
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from assessment.models import Job, Review, Task
from assessment.selectors.anonymized import get_feedback, get_report_for_rater
from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.rubrics import RubricCriterion, RubricLevel
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.appeals import answer_appeal, create_appeal
from assessment.services.criteria import create_rubric_version
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import override_points, set_staff_mark, void_review
from assessment.services.rater_notes import set_rater_note
from assessment.services.releases import release_marks
from assessment.services.report_files import ReportUpload
from assessment.services.reports import submit_report
from assessment.services.reviews import submit_review
from assessment.services.staff_reviews import claim_report, release_claim, save_staff_draft
from courses.formats.rosters import read_roster
from courses.models import Role
from courses.selectors.rosters import plan_roster_import
from courses.services.courses import renew_join_code
from courses.services.invitations import invite_members
from courses.services.uploads import store_upload
from courses.utils.stored_messages import TEXT
from peerassess.api.tokens import create_token
from peerassess.lti.keys import get_public_key_set
from peerassess.lti.models import Platform
from tests.support.access.excellent_reports import add_excellent_reports
from tests.support.exemplars import make_exemplar, rate_exemplar
from tests.support.factories import (
    build_answers,
    make_course,
    make_member,
    make_report,
    make_review,
    make_task,
    make_user,
    run_jobs,
)

MARKUP = "\"'><xss>%s{0}"
FIRST_ID = 735_100_000
_ids = count(FIRST_ID, 1000)


def add_injection_markup(text):
    return f"={text} {MARKUP}"


def make_sample_site():
    get_public_key_set()
    platform = Platform.objects.create(
        name=add_injection_markup("LMS"), issuer="https://lms.invalid", client_id=MARKUP
    )
    own_course, other_course = _make_course_data("homeward", platform), _make_course_data("faraway", platform)
    users = {name: getattr(own_course, name).user for name in _ROLES_BY_MEMBER_NAME}
    users |= {
        "stranger": None,
        "outsider": other_course.instructor.user,
        "admin": make_user(is_admin=True),
        "deactivated_admin": make_user(is_admin=True, is_active=False),
    }
    return SimpleNamespace(own_course=own_course, other_course=other_course, users=users)


_ROLES_BY_MEMBER_NAME = {
    "instructor": Role.INSTRUCTOR,
    "assistant": Role.ASSISTANT,
    "former_instructor": Role.INSTRUCTOR,
    **dict.fromkeys(["author", "rater", "classmate", "withdrawn"], Role.LEARNER),
}


def _make_course_data(marker, platform):
    """`marker` appears in the course's title and in the name of every member."""
    course = make_course(title=add_injection_markup(f"{marker} course"))
    data = SimpleNamespace(marker=marker, course=course, platform=platform)
    for name, role in _ROLES_BY_MEMBER_NAME.items():
        setattr(data, name, _make_member_with_markup(data, role))
    renew_join_code(course, actor=data.instructor.user)
    data.peer, data.other_peer, *other_learners = (
        _make_member_with_markup(data, Role.LEARNER) for _ in range(6)
    )
    data.learners = [
        data.author,
        data.rater,
        data.withdrawn,
        data.peer,
        data.other_peer,
        *other_learners,
        data.classmate,
    ]
    data.account = data.peer.user
    SocialAccount.objects.create(user=data.account, provider="sso", uid=marker)
    create_token(data.author.user, name=add_injection_markup("Script"))
    data.api_token = data.author.user.api_tokens.get()
    data.invited = course.members.create(
        pk=next(_ids), name=add_injection_markup(f"{marker}-new"), email=f"new@{marker}.example"
    )
    invite_members(course, [data.invited])
    data.invitation = data.invited.invitation.token
    _add_results(data)
    add_excellent_reports(data)
    _add_reviewing_task(data)
    # Bypass the service, so that the withdrawn learner's reviews stay assigned.
    course.members.filter(pk__in=[data.withdrawn.pk, data.former_instructor.pk]).update(
        withdrawn_at=timezone.now()
    )
    _add_upcoming_tasks(data)
    _add_exemplars(data)
    _add_uploads(data)
    data.reviews = list(Review.objects.filter(task__course=course).select_related("rater"))
    _add_staff_reviews(data)
    data.marksheet = get_latest_marksheet(data.closed)
    data.job = course.jobs.create(
        kind="mark",
        key=marker,
        status=Job.Status.FAILED,
        error_message=TEXT(text=add_injection_markup("Failed")),
    )
    data.failed_import = course.jobs.create(
        kind="import",
        key=f"{marker}-import",
        status=Job.Status.FAILED,
        error_message=TEXT(text=add_injection_markup("Failed")),
    )
    data.ratings_import = course.ratings_imports.create(
        file_name=add_injection_markup(marker), completed_at=timezone.now()
    )
    data.archived_course = make_course(
        title=add_injection_markup(f"{marker} course, archived"), archived_at=timezone.now()
    )
    make_member(data.archived_course, Role.INSTRUCTOR, user=data.instructor.user)
    platform.links.create(
        course=course,
        deployment_id="1",
        context_id=marker,
        title=add_injection_markup(marker),
        members_url=platform.issuer,
    )
    return data


def _make_member_with_markup(data, role):
    number = next(_ids)
    user = make_user(
        pk=number,
        name=add_injection_markup(f"{data.marker}-name{number}"),
        email=f"mail{number}@{data.marker}.example",
        can_create_courses=role == Role.INSTRUCTOR,
    )
    details = {
        "student_id": f"=id{number}",
        "username": f"user{number}",
        "section": add_injection_markup("Monday"),
    }
    return make_member(data.course, role, user=user, pk=number + 1, **details)


def _make_task_with_markup(data, state, title):
    task = make_task(
        data.course,
        state,
        title=add_injection_markup(f"{data.marker} {title}"),
        instructions=add_injection_markup("Write"),
        reviewer_instructions=add_injection_markup("Read"),
        has_self_assessment=state == Task.State.REVIEWING,
    )
    levels = tuple(
        RubricLevel(add_injection_markup(number), add_injection_markup("Means")) for number in range(5)
    )
    task.rubrics.all().delete()
    create_rubric_version(task, [RubricCriterion(add_injection_markup("Overall"), levels)])
    return task


def _make_task_with_ratings(data, title):
    task = _make_task_with_markup(data, Task.State.CLOSED, title)
    for index, author in enumerate(data.learners):
        make_report(task, author, add_injection_markup("Report"))
        for offset in 1, 2, 3:
            rater = data.learners[(index + offset) % len(data.learners)]
            score = 1 + (index + offset % 2) % 5
            make_review(
                task,
                author=author,
                rater=rater,
                score=score,
                comment=add_injection_markup("Good"),
                pk=next(_ids),
            )
    return task


def _add_results(data):
    actor = data.instructor.user
    data.released = _make_task_with_ratings(data, "released")
    data.submitted_review, data.voided_review = (
        data.released.reviews.get(report__authors=data.author, rater=rater)
        for rater in (data.rater, data.peer)
    )
    void_review(data.voided_review, reason=add_injection_markup("Off topic"), actor=actor)
    override_points(
        data.released,
        author=data.rater,
        points=70,
        reason=add_injection_markup("Ill"),
        actor=actor,
    )
    set_rater_note(data.released, rater=data.rater, text=add_injection_markup("Note"), actor=actor)
    set_staff_mark(data.released, author=data.classmate, score=4, actor=actor)
    run_jobs()
    marksheet_ids = [get_latest_marksheet(data.released).pk]
    data.release = release_marks(
        data.course, marksheet_ids=marksheet_ids, note=add_injection_markup("Note"), actor=actor
    ).number
    # Turn `submitted_review` into a rating of a replaced version.
    report = data.released.reports.get(authors=data.author)
    data.submitted_review.version = report.versions.get()
    data.submitted_review.save(update_fields=["version"])
    report.versions.create(number=2, text=add_injection_markup("Report"))
    data.comment_key = get_feedback(data.released, data.author).comments[0].key
    data.appeal = create_appeal(task=data.released, author=data.peer, text=add_injection_markup("Why"))
    answered = create_appeal(task=data.released, author=data.author, text=add_injection_markup("Why"))
    answer_appeal(answered, answer=add_injection_markup("Because"), actor=actor)
    data.closed = _make_task_with_ratings(data, "closed")
    invalidate_marks(data.closed)
    run_jobs()


def _add_staff_reviews(data):
    """Both markers have a draft of `marked_report`, and the assistant has claimed `claimed_report`."""
    data.marked_report, data.claimed_report = (
        data.closed.reports.get(authors=author) for author in (data.rater, data.peer)
    )
    for marker in data.instructor, data.assistant:
        review = claim_report(data.marked_report, marker=marker)
        save_staff_draft(review=review, levels=[2], comment=add_injection_markup("Draft"))
        release_claim(data.marked_report, marker=marker)
    claim_report(data.claimed_report, marker=data.assistant)


def _add_reviewing_task(data):
    """Add a task in review, in which the classmate rates a peer but not the author."""
    task = data.reviewing = _make_task_with_markup(data, Task.State.REVIEWING, "reviewing")
    for member in data.learners:
        task.group_memberships.create(member=member, target_rating_count=2)
        file = ReportUpload(name=f"{member.name}\r\nX-Injected: 1.txt", data=b"Words")
        # The text shares MARKUP with the author's name.
        text = add_injection_markup("Report")
        version = submit_report(task=task, author=member, text=text, upload=file, allow_identifying_text=True)
        if member == data.author:
            data.version = version
        elif member == data.withdrawn:
            data.version_of_withdrawn = version
    task.jobs.all().delete()
    _add_draft(data)
    pairs = (
        (data.author, data.rater),
        (data.author, data.withdrawn),
        (data.peer, data.classmate),
        (data.rater, data.peer),
    )
    data.review, withdrawn_raters_review, _, submitted_review = (
        make_review(task, author=author, rater=rater, pk=next(_ids)) for author, rater in pairs
    )
    answers = build_answers(task, (4, add_injection_markup("Because")))
    submit_review(review=submitted_review, answers=answers, comment=add_injection_markup("Unreleased"))
    data.token, data.file_key = (
        data.review.token,
        get_report_for_rater(data.review).key,
    )
    data.token_of_withdrawn, data.file_key_of_withdrawn = (
        withdrawn_raters_review.token,
        get_report_for_rater(withdrawn_raters_review).key,
    )


def _add_draft(data):
    """Make the task in review revise the released one, in which the author has a file."""
    data.reviewing.revises = data.released
    data.reviewing.save(update_fields=["revises"])
    data.version.report.versions.update(change_note=add_injection_markup("Shortened"))


def _add_upcoming_tasks(data):
    actor = data.instructor.user
    block_pair(
        course=data.course,
        first=data.learners[-2],
        second=data.learners[-3],
        actor=actor,
    )
    data.blocked_pair = data.course.blocked_pairs.get()
    # A repair job would add unpredictable pairs to the task in review.
    data.reviewing.jobs.all().delete()
    data.draft = _make_task_with_markup(data, Task.State.DRAFT, "draft")
    data.proposed, data.published = (
        _make_task_with_markup(data, Task.State.OPEN, title) for title in ("proposed", "published")
    )
    for task in data.proposed, data.published:
        task.allocation_method, task.group_size, task.outside = Task.AllocationMethod.RANDOM, 3, 1
        task.save()
        for member in data.learners:
            make_report(task, member, add_injection_markup("Report"))
        request_allocation(task=task, actor=actor)
    run_jobs()
    publish_allocation(task=data.published, actor=actor)
    run_jobs()
    data.unopened_review_token = data.published.reviews.filter(
        rater=data.rater, status__in=Review.OPEN_STATUSES
    )[0].token
    memberships = (
        data.proposed.group_memberships.exclude(member__in=data.learners[-3:-1])
        .select_related("member")
        .order_by("group")
    )
    data.cross_group_pair = memberships.first().member, memberships.last().member


def _add_exemplars(data):
    """Every learner has rated `rated_exemplar`. Its reason is hidden in the other exemplars."""
    text, upload = add_injection_markup("Sample"), ReportUpload(add_injection_markup("a") + ".txt", b"Words")
    data.exemplar, data.rated_exemplar, data.draft_exemplar = (
        make_exemplar(task, (4, add_injection_markup(reason)), title=text, text=text, upload=upload)
        for task, reason in [
            (data.reviewing, "Unreleased"),
            (data.reviewing, "Why"),
            (data.draft, "Unreleased"),
        ]
    )
    data.exemplar_answers = [{"criterion": data.exemplar.answers.get().criterion_id, "level": 2}]
    for learner in data.author, data.rater, data.classmate:
        rate_exemplar(data.rated_exemplar, learner, 3, comment=add_injection_markup("Practice"))


def _add_uploads(data):
    def store_csv(text):
        return store_upload(
            data.course,
            SimpleUploadedFile(f"{add_injection_markup(data.marker)}.csv", text.encode()),
        )

    cell = add_injection_markup(data.marker).replace('"', '""')
    data.roster_upload = store_csv(f'name,email\n"{cell}",late@{data.marker}.example\n')
    data.fingerprint = plan_roster_import(
        data.course, read_roster(data.roster_upload.data, name="roster")
    ).fingerprint
    data.ratings_upload = store_csv(f'task,author,rater,score\n"{cell}",a,b,1\n"{cell}",b,a,5\n')
    title = data.closed.title.replace('"', '""')
    data.marks_upload = store_csv(f'task,author,score\n"{title}",{data.author.email},3\n')


def format_future_deadline(days):
    """Return noon in `days` days, in the format of a deadline field."""
    return f"{timezone.now() + timedelta(days=days):%Y-%m-%d}T12:00"
