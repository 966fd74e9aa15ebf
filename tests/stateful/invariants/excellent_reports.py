"""A report is shown to the class exactly while all of its authors consent and are in the course."""

from assessment.selectors.excellent_reports import get_excellent_reports
from tests.stateful.registry import register_invariant


@register_invariant
def check_shown_reports_have_consent(term, snapshot):
    for invitation in get_excellent_reports() if term.consents else ():
        author_ids = {authorship.member_id for authorship in invitation.report.authorships.all()}
        consenting_ids = term.consents[invitation.token] & set(snapshot.get_learner_ids())
        assert invitation.is_shown == (author_ids <= consenting_ids)
        assert not author_ids & term.erased_ids
