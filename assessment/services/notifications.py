"""Mail about tasks, reviews and results. A message never contains a mark or another learner's name."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.anonymization.tokens import compute_report_label
from assessment.messages.tasks import TASK_REMINDERS_SENT
from assessment.models import Appeal, ExcellentReport, Marksheet, ReportVersion, Review, Task
from assessment.selectors.allocations.status import is_allocation_published
from assessment.selectors.deadlines import (
    REMINDER_LEAD_TIME,
    Deadlines,
    annotate_rater_accommodation,
    get_rater_deadlines,
    iter_member_deadlines,
)
from assessment.selectors.participants import (
    get_no_show_cutoff,
    get_participants,
    get_raters_with_open_reviews,
)
from assessment.selectors.releases import get_changed_marks, get_marks_with_changed_feedback
from courses.exceptions import ActionError
from courses.formats.dates import format_course_datetime
from courses.models import Member, Role, User
from courses.services.audit import record_audit_entry
from courses.services.mail import OutgoingMail, queue_mail


@dataclass(frozen=True)
class Reminder:
    member: Member
    deadlines: Deadlines
    deadline: datetime
    # "report" or "reviews". It is part of the mail's key.
    kind: str
    subject: str
    text: str


class TaskEmailBuilder:
    """Builds one task's messages, caching the link and the formatted dates across recipients."""

    def __init__(self, task: Task, route: str = "my-task") -> None:
        self.task = task
        self._link = _build_absolute_url(route, task.pk)
        self._formatted_times: dict[datetime | None, str] = {None: "–"}

    def format_time(self, timestamp: datetime | None) -> str:
        if timestamp and timestamp not in self._formatted_times:
            self._formatted_times[timestamp] = format_course_datetime(timestamp, self.task.course)
        return self._formatted_times[timestamp]

    def build_message(
        self, member: Member, deadlines: Deadlines, *, event_key: str, subject: str, text: str
    ) -> OutgoingMail:
        parameters = {
            "task": self.task.title,
            "report": self.format_time(deadlines.submit_by),
            "reviews": self.format_time(deadlines.review_by),
        }
        return OutgoingMail(
            key=f"{event_key}:{self.task.pk}:{member.pk}",
            member=member,
            subject=f"{self.task.course.title}: {subject % parameters}",
            body=f"{text % parameters}\n\n{self._link}\n",
        )

    def send(self, members: Iterable[Member], *, event_key: str, subject: str, text: str) -> None:
        queue_mail(
            self.build_message(member, deadlines, event_key=event_key, subject=subject, text=text)
            for member, deadlines in iter_member_deadlines(self.task, members)
        )


def build_result_messages(marksheet: Marksheet) -> list[OutgoingMail]:
    task = marksheet.task
    parameters = {"task": task, "course": task.course, "link": _build_absolute_url("my-task", task.pk)}
    subject = _("%(course)s: your result for “%(task)s”") % parameters
    new_result_body = _("Your result for “%(task)s” is ready:\n\n%(link)s") % parameters
    changed_result_body = _("Your result for “%(task)s” has changed:\n\n%(link)s") % parameters
    if marksheet.is_graded:
        marks = list(get_changed_marks(marksheet).select_related("member"))
    else:
        marks = get_marks_with_changed_feedback(marksheet)
        subject = _("%(course)s: your feedback for “%(task)s”") % parameters
        new_result_body = _("Your feedback for “%(task)s” is ready:\n\n%(link)s") % parameters
        changed_result_body = _("Your feedback for “%(task)s” has changed:\n\n%(link)s") % parameters
    return [
        OutgoingMail(
            key=f"result:{marksheet.pk}:{mark.member_id}",
            member=mark.member,
            subject=subject,
            body=changed_result_body if mark.status_before else new_result_body,  # type: ignore[attr-defined]
        )
        for mark in marks
        if mark.member.user_id
    ]


def notify_review_reopened(review: Review, until: datetime) -> None:
    parameters = {
        "task": review.task,
        "course": review.task.course,
        "until": format_course_datetime(until, review.task.course),
        "link": _build_absolute_url("review", review.token),
    }
    message = OutgoingMail(
        key=f"reopened:{review.pk}:{until.isoformat()}",
        member=review.rater,
        subject=_("%(course)s: a review of yours is open again") % parameters,
        body=_("Staff reopened one of your reviews in “%(task)s” until %(until)s:\n\n%(link)s") % parameters,
    )
    queue_mail([message])


def notify_appeal_answered(appeal: Appeal) -> None:
    parameters = {
        "task": appeal.report.task,
        "course": appeal.report.task.course,
        "link": _build_absolute_url("my-task", appeal.report.task_id),
    }
    message = OutgoingMail(
        key=f"appeal:{appeal.pk}",
        member=appeal.author,
        subject=_("%(course)s: your appeal has been answered") % parameters,
        body=_("Staff have answered your appeal about “%(task)s”:\n\n%(link)s") % parameters,
    )
    queue_mail([message])


def notify_excellent_report_invitation(excellent_report: ExcellentReport, author: Member) -> None:
    task = excellent_report.report.task
    parameters = {
        "task": task,
        "course": task.course,
        "link": _build_absolute_url("excellent-report", excellent_report.token),
    }
    body = _("Staff would like to show your report for “%(task)s” to the class. You decide:\n\n%(link)s")
    message = OutgoingMail(
        key=f"excellent:{excellent_report.token.hex}:{author.pk}",
        member=author,
        subject=_("%(course)s: may the class see your report?") % parameters,
        body=body % parameters,
    )
    queue_mail([message])


def notify_task_opened(task: Task) -> None:
    text = _("“%(task)s” is open.\n\nYour report is due %(report)s.\nYour reviews are due %(reviews)s.")
    if task.is_staff_only:
        text = _("“%(task)s” is open.\n\nYour report is due %(report)s.")
    TaskEmailBuilder(task).send(
        get_participants(task).iterator(),
        event_key="opened",
        subject=_("“%(task)s” is open"),
        text=text,
    )


def notify_reviews_assigned(task: Task) -> None:
    builder, author_ids = TaskEmailBuilder(task), task.authorships.submitted().values("member")
    subject = _("Your reviews for “%(task)s” are ready")
    text = _("Your reviews for “%(task)s” are ready. They are due %(reviews)s.")
    extended_member_ids = task.accommodations.exclude(submit_by=None, review_by=None).values("member")
    raters_without_report = (
        get_raters_with_open_reviews(task).exclude(pk__in=author_ids).exclude(pk__in=extended_member_ids)
    )
    warning = _(
        "You have not handed in a report. Unless you hand one in or start a review by %(cutoff)s, "
        "your reviews may go to other learners and count as not done."
    ) % {"cutoff": builder.format_time(get_no_show_cutoff(task))}
    builder.send(
        raters_without_report.iterator(), event_key="assigned", subject=subject, text=f"{text}\n\n{warning}"
    )
    other_raters = get_raters_with_open_reviews(task).exclude(pk__in=raters_without_report.values("pk"))
    builder.send(other_raters.iterator(), event_key="assigned", subject=subject, text=text)


def notify_additional_reviews(task: Task, *, raters: Collection[int], event_key: str) -> None:
    if raters:
        TaskEmailBuilder(task).send(
            (member for member in get_raters_with_open_reviews(task).iterator() if member.pk in raters),
            event_key=f"more-{event_key}",
            subject=_("A new review for “%(task)s”"),
            text=_("You have been given a new review for “%(task)s”. Your reviews are due %(reviews)s."),
        )


def notify_no_replacement(task: Task, *, review_ids: Collection[int]) -> None:
    for review in task.reviews.filter(pk__in=review_ids).select_related("rater"):
        TaskEmailBuilder(task).send(
            [review.rater],
            event_key=f"no-replacement-{review.pk}",
            subject=_("No other report to review for “%(task)s”"),
            text=_(
                "You declined a review for “%(task)s”, and there is no other report that you may review. "
                "The declined review does not count against you."
            ),
        )


def notify_deadlines_changed(task: Task, member: Member, deadlines: Deadlines) -> None:
    text = _("Your deadlines for “%(task)s” have changed.\n\nReport: %(report)s\nReviews: %(reviews)s")
    if task.is_staff_only:
        text = _("Your report for “%(task)s” is now due %(report)s.")
    TaskEmailBuilder(task).send(
        [member],
        event_key=f"extension-{deadlines.submit_by}-{deadlines.review_by}",
        subject=_("Your deadlines for “%(task)s”"),
        text=text,
    )


def notify_allocation_unpublished(task: Task) -> None:
    if not is_allocation_published(task):
        TaskEmailBuilder(task, "allocation").send(
            task.course.members.active().filter(role=Role.INSTRUCTOR),
            event_key=f"unpublished-{task.submit_by}",
            subject=_("“%(task)s” is waiting for its groups"),
            text=_(
                "Reports for “%(task)s” were due %(report)s. Reviewing opens once you publish the groups."
            ),
        )


def notify_report_replaced(task: Task, version: ReportVersion) -> None:
    """Mail every rater who may still write. One who has saved nothing may have read the old version too."""
    builder = TaskEmailBuilder(task)
    text = _(
        "Report {label} in “%(task)s” has been replaced by its author. Please read the new version and "
        "hand in your review for it, even if your rating stays the same. What you have written is kept."
    )
    reviews = version.report.reviews.peer().filter(status__in=Review.ACTIVE_STATUSES)
    queue_mail(
        builder.build_message(
            review.rater,
            deadlines,
            event_key=f"replaced-{version.pk}",
            subject=_("A report that you review for “%(task)s” was replaced"),
            text=text.format(label=compute_report_label(review.token)),
        )
        for review in annotate_rater_accommodation(reviews.select_related("rater"))
        if (deadlines := get_rater_deadlines(review)).can_write_review(review) and not deadlines.excused
    )


def send_due_reminders(task: Task, *, since: datetime | None, now: datetime) -> None:
    """Remind learners whose deadline came within `REMINDER_LEAD_TIME` between `since` and `now`."""
    reminders = [
        reminder
        for reminder in _build_reminders(task, now)
        if now < reminder.deadline <= now + REMINDER_LEAD_TIME
        and (since is None or since + REMINDER_LEAD_TIME < reminder.deadline)
    ]
    _queue_reminders(task, reminders, event_key="reminder")


@transaction.atomic
def remind_learners(*, task: Task, actor: User | None) -> int:
    """Remind learners with outstanding work, each at most once a day, and return their number."""
    task.acquire_lock()
    if not settings.MAIL_ENABLED:
        raise ActionError(_("This site has no mail server, so it cannot send reminders."))
    now = timezone.now()
    reminders = list(_build_reminders(task, now))
    if not reminders:
        raise ActionError(_("There is nobody to remind."))
    _queue_reminders(task, reminders, event_key=f"nudge-{now.astimezone(task.course.zone_info).date()}")
    learner_count = len({reminder.member.pk for reminder in reminders})
    message = TASK_REMINDERS_SENT(task=task, count=learner_count)
    record_audit_entry(task.course, message, actor=actor)
    return learner_count


def _build_reminders(task: Task, now: datetime) -> Iterator[Reminder]:
    subject = _("Your report for “%(task)s” is due")
    on_time_text = _("You have not yet handed in your report for “%(task)s”. It is due %(report)s.")
    late_text = _("Your report for “%(task)s” was due %(report)s. You can still hand it in late.")
    for member, deadlines in iter_member_deadlines(
        task, get_participants(task).exclude(pk__in=task.authorships.submitted().values("member"))
    ):
        if deadlines.submit_by and deadlines.can_submit_report:
            yield Reminder(
                member,
                deadlines,
                deadlines.submit_by,
                "report",
                subject,
                on_time_text if now <= deadlines.submit_by else late_text,
            )
    if task.state == Task.State.REVIEWING:
        subject = _("Your reviews for “%(task)s” are due")
        text = _("You still have reviews to hand in for “%(task)s”. They are due %(reviews)s.")
        for member, deadlines in iter_member_deadlines(task, get_raters_with_open_reviews(task)):
            if deadlines.review_by and now <= deadlines.review_by:
                yield Reminder(member, deadlines, deadlines.review_by, "reviews", subject, text)


def _queue_reminders(task: Task, reminders: list[Reminder], *, event_key: str) -> None:
    builder = TaskEmailBuilder(task)
    queue_mail(
        builder.build_message(
            reminder.member,
            reminder.deadlines,
            event_key=f"{event_key}-{reminder.kind}-{reminder.deadline.timestamp():.0f}",
            subject=reminder.subject,
            text=reminder.text,
        )
        for reminder in reminders
    )


def _build_absolute_url(route: str, argument: object) -> str:
    return settings.SITE_URL.rstrip("/") + reverse(route, args=[argument])
