"""The sample data and the access rules of excellent reports."""

from assessment.services.excellent_reports import give_consent, invite_report
from assessment.services.report_files import ReportUpload, prepare_report_file, store_report_files
from tests.support.access.rules import (
    AUTHOR,
    LEARNERS,
    MEMBERS,
    NOBODY,
    RATER,
    STAFF,
    allow_delete,
    allow_get,
    allow_post,
)


def add_excellent_reports(data):
    """The author's report is shown without a name. The rater has not answered the invitation."""
    invitations = []
    for member in data.author, data.rater:
        report = data.released.reports.get(authors=member)
        file, contents_by_name = prepare_report_file(ReportUpload(f"{member.name}.txt", b"Words"), member)
        file.version, file.position = report.versions.latest(), 1
        with store_report_files(contents_by_name, version=file.version):
            file.save()
        invitations.append(invite_report(data.released, report_id=report.pk, actor=data.instructor.user))
    give_consent(invitations[0], author=data.author, show_name=False)
    data.shown_report, data.invited_report = (invitation.token for invitation in invitations)
    data.candidate_report_id = data.released.reports.get(authors=data.peer).pk


def build_invitation_data(data):
    return {"report": data.candidate_report_id}


PAGE_RULES = [
    *allow_get("excellent-reports", STAFF, "released"),
    *allow_get("excellent-reports", STAFF, "closed"),
    *allow_post("excellent-report-invite", STAFF, "released", build_invitation_data, has_object_ids=True),
    *allow_post("excellent-report-remove", STAFF, "shown_report"),
    *allow_get("excellent-report", MEMBERS, "shown_report"),
    *allow_get("excellent-report", STAFF | RATER, "invited_report"),
    *allow_get("excellent-report-file", MEMBERS, "shown_report"),
    *allow_get("excellent-report-file", STAFF | RATER, "invited_report"),
    *allow_post("excellent-report-consent", AUTHOR, "shown_report", {"show_name": "on"}),
    *allow_post("excellent-report-decline", AUTHOR, "shown_report"),
]
API_RULES = [
    *allow_get("api-excellent-reports", STAFF, "released"),
    *allow_post("api-excellent-reports", STAFF, "released", build_invitation_data, has_object_ids=True),
    *allow_get("api-excellent-report-candidates", STAFF, "released"),
    *allow_delete("api-excellent-report", STAFF, "shown_report"),
    *allow_get("api-my-excellent-reports", LEARNERS, "released"),
    *allow_get("api-my-excellent-reports", NOBODY, "draft"),
    *allow_get("api-my-excellent-report", LEARNERS, "shown_report"),
    *allow_get("api-my-excellent-report", RATER, "invited_report"),
    *allow_get("api-my-excellent-report-file", LEARNERS, "shown_report"),
    *allow_get("api-my-excellent-report-file", RATER, "invited_report"),
    *allow_post("api-excellent-report-consent", AUTHOR, "shown_report", {"show_name": True}),
    *allow_post("api-excellent-report-decline", AUTHOR, "shown_report"),
]
