"""People who join, leave, return, change teams or are erased."""

from django.utils import timezone

from assessment.models import Appeal, MarkOverride, RaterNote, ReportVersion, Review, ReviewRevision
from courses.models import Course, Member
from courses.services import members
from courses.services.courses import update_course
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.stateful.registry import NotApplicableError, choose_item, register_action

MIN_LEARNER_COUNT = 4
MAX_LEARNER_COUNT = 10


def _choose_removable_learner(term, random):
    if term.get_learners().count() <= MIN_LEARNER_COUNT:
        raise NotApplicableError
    return choose_item(random, term.get_learners())


@register_action()
def add_learner(term, random):
    if term.get_learners().count() >= MAX_LEARNER_COUNT:
        raise NotApplicableError
    details = term.create_learner_details(random)
    term.register_learner(members.add_member(term.course, actor=term.instructor, **details))


@register_action(weight=2)
def withdraw_learner(term, random):
    member = _choose_removable_learner(term, random)
    members.withdraw_member(member, actor=term.instructor)
    term.ledger.record_row(Member, {"id": member.pk}, withdrawn_at=timezone.now())


@register_action(weight=3)
def return_learner(term, random):
    member = choose_item(random, term.course.members.exclude(withdrawn_at=None))
    members.reinstate_member(member, actor=term.instructor)
    assert member.pk not in term.erased_ids, "An erased member was brought back."
    term.ledger.record_row(Member, {"id": member.pk}, withdrawn_at=None)


@register_action()
def change_team_and_section(term, random):
    details = term.create_learner_details(random)
    member = choose_item(random, term.get_learners())
    members.update_member(member, actor=term.instructor, team=details["team"], section=details["section"])


@register_action()
def erase_learner(term, random):
    member, ledger = _choose_removable_learner(term, random), term.ledger
    version_ids = list(ReportVersion.objects.filter(report__authors=member).values_list("pk", flat=True))
    erase_personal_data(DataSubject.from_member(member), actor=term.instructor)
    term.erased_ids.add(member.pk)
    ledger.record_row(Member, {"id": member.pk}, withdrawn_at=timezone.now(), user_id=None, email="")
    # Texts by and about the person go. The ratings that other people's marks rest on stay.
    for version_id in version_ids:
        ledger.forget_rows(ReportVersion, id=version_id)
        term.uploads.pop(version_id, None)
    for role in "author_id", "rater_id":
        for lookup, values in ledger.filter_entries(Review, **{role: member.pk}):
            ledger.record_row(Review, lookup, comment="", draft=None)
            for revision_lookup, _values in ledger.filter_entries(ReviewRevision, review_id=values.get("id")):
                ledger.record_row(ReviewRevision, revision_lookup, comment="")
    ledger.forget_rows(Appeal, author_id=member.pk)
    for lookup, _values in ledger.filter_entries(RaterNote, rater_id=member.pk):
        ledger.record_deletion(RaterNote, lookup)
    for lookup, _values in ledger.filter_entries(MarkOverride, author_id=member.pk):
        ledger.record_row(MarkOverride, lookup, reason="")


@register_action()
def change_credit_weight(term, random):
    course, credit_weight = term.course, random.choice([0, 20, 50])
    settings = {"title": course.title, "time_zone": course.time_zone, "credit_weight": credit_weight}
    update_course(course, actor=term.instructor, **settings)
    term.ledger.record_row(Course, {"id": term.course.pk}, credit_weight=credit_weight)
