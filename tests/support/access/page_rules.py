"""The pages' access rules.

Teaching assistants can view a course, mark, moderate, extend and remind. Only instructors can edit it, issue
links, release and export. An admin is an instructor of every course. Learners submit only their own work.
"""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.access import excellent_reports
from tests.support.access.rules import (
    ADMIN,
    ANYONE,
    AUTHOR,
    COURSE_CREATORS,
    INSTRUCTORS,
    LEARNERS,
    MARKERS,
    MEMBERS,
    NOBODY,
    RATER,
    SIGNED_IN,
    STAFF,
    allow_form,
    allow_get,
    allow_post,
)
from tests.support.access.site import format_future_deadline
from tests.support.factories import PASSWORD
from tests.support.rubrics import build_rubric_upload_data

NEW_ACCOUNT_DATA = {"name": "Newcomer", "email": "newcomer@example.edu", "password": PASSWORD}
NON_MEMBERS = frozenset({"stranger", "deactivated_admin", "outsider", "admin"})
RATING_DATA = {"level-0": 3, "comment": "Fine"}
RUBRIC_DATA = {
    "version": 1,
    "criteria-TOTAL_FORMS": 1,
    "criteria-INITIAL_FORMS": 1,
    "criteria-0-title": "New",
    "criteria-0-weight": 1,
    "criteria-0-levels-TOTAL_FORMS": 2,
    "criteria-0-levels-INITIAL_FORMS": 2,
    "criteria-0-levels-0-label": "No",
    "criteria-0-levels-1-label": "Yes",
}


def build_upload_data(_):
    return {"file": SimpleUploadedFile("table.csv", b"task,author,rater,score\n1,a,b,3\n")}


ACCOUNT_RULES = [
    *allow_get("how-marks-are-made", ANYONE),
    *allow_form("account_login", ANYONE, writers=NOBODY),
    *allow_form("account_logout", SIGNED_IN, writers=NOBODY),
    *allow_form("account_reset_password", ANYONE, writers=NOBODY),
    *allow_get("account_reset_password_done", ANYONE),
    *allow_form("account_reset_password_from_key", ANYONE, "=0 =wrong-key", writers=NOBODY),
    *allow_get("first-admin", ANYONE, "=wrong", status=404),
    *allow_post("first-admin", ANYONE, "=wrong", NEW_ACCOUNT_DATA, status=404, writers=NOBODY),
    # No provider is configured. tests/courses/views/test_single_sign_on.py has one.
    *allow_post("openid_connect_login", ANYONE, "=sso", status=404, writers=NOBODY),
    *allow_get("openid_connect_callback", ANYONE, "=sso", status=404),
    *allow_form(
        "join",
        ANYONE,
        "",
        lambda course_data: NEW_ACCOUNT_DATA | {"code": course_data.course.join_code},
        writers=NON_MEMBERS,
    ),
    *allow_form("invitation", ANYONE, "invitation", NEW_ACCOUNT_DATA, writers=NON_MEMBERS),
    *allow_get("home", SIGNED_IN),
    *allow_get("resume-form", SIGNED_IN, "=unknown"),
    *allow_form("profile", SIGNED_IN, "", {"name": "Renamed"}),
]

ADMINISTRATION_RULES = [
    *allow_get("administration", ADMIN),
    *allow_get("all-courses", ADMIN),
    *allow_form("instructor-invite", ADMIN, "", NEW_ACCOUNT_DATA),
    *allow_form("account", ADMIN, "account", NEW_ACCOUNT_DATA | {"is_admin": "on", "is_active": "on"}),
    *allow_post("password-link", ADMIN, "account"),
    *allow_post("single-sign-on-unlink", ADMIN, "account"),
    *allow_form("person-export", ADMIN, "account"),
    *allow_form("person-erase", ADMIN, "account", {"understood": "on"}),
    *allow_form("member-export", ADMIN, "peer"),
    *allow_form("member-erase", ADMIN, "invited", {"understood": "on"}),
    *allow_get("export-all-rankings", ADMIN, "=csv"),
    *allow_get("export-all-rankings", ADMIN, "=xlsx"),
]

COURSE_RULES = [
    *allow_form("course-create", COURSE_CREATORS, "", {"title": "New", "time_zone": "UTC"}),
    *allow_get("course", MEMBERS, "course"),
    *allow_form(
        "course-settings", INSTRUCTORS, "course", {"title": "New", "time_zone": "UTC", "credit_weight": 5}
    ),
    *allow_form("course-copy", INSTRUCTORS, "course", {"title": "New"}),
    *allow_post("course-archive", INSTRUCTORS, "course"),
    *allow_post("course-unarchive", INSTRUCTORS, "archived_course"),
    *allow_get("course-delete", INSTRUCTORS, "course"),
    *allow_form("course-delete", INSTRUCTORS, "archived_course"),
    *allow_post("job-dismiss", STAFF, "failed_import"),
    *allow_post("join-code", INSTRUCTORS, "course"),
    *allow_get("audit-log", STAFF, "course"),
    *allow_get("roster", STAFF, "course"),
    *allow_get("learner-suggestions", STAFF, "course", {"first": "name"}),
    *allow_form("member-add", INSTRUCTORS, "course", NEW_ACCOUNT_DATA | {"role": "instructor"}),
    *allow_post("invitations", INSTRUCTORS, "course"),
    *allow_form("roster-import", INSTRUCTORS, "course", {"text": "ann@example.edu"}),
    *allow_form(
        "roster-preview",
        INSTRUCTORS,
        "course roster_upload",
        lambda course_data: {"previewed": course_data.fingerprint},
    ),
    *allow_form("member", INSTRUCTORS, "author", NEW_ACCOUNT_DATA | {"role": "instructor"}),
    *allow_get("member", INSTRUCTORS, "invited"),
    *allow_post("member-place", INSTRUCTORS, "withdrawn", {"do": "return"}),
    *allow_get("job", STAFF, "job"),
    *allow_post("job-retry", STAFF, "job"),
]

TASK_RULES = [
    *allow_form("task-create", INSTRUCTORS, "course", {"title": "New"}),
    *allow_get("task", STAFF, "draft"),
    *allow_get("task", MEMBERS, "reviewing"),
    *allow_form("task-edit", INSTRUCTORS, "draft", {"title": "New", "instructions": "Write"}),
    *allow_form("task-rubric", INSTRUCTORS, "draft", RUBRIC_DATA),
    *allow_get(
        "task-rubric",
        INSTRUCTORS,
        "draft",
        lambda course_data: {"source": course_data.reviewing.pk},
        has_object_ids=True,
    ),
    *allow_get("rubric-sources", INSTRUCTORS, "draft"),
    *allow_form("rubric-import", INSTRUCTORS, "draft", build_rubric_upload_data, writers=NOBODY),
    *allow_get("rubric-export", STAFF, "draft =xlsx"),
    *allow_form(
        "task-copy",
        INSTRUCTORS,
        "draft",
        lambda course_data: {"title": "New", "course": course_data.course.pk},
        has_object_ids=True,
    ),
    *allow_post("task-delete", INSTRUCTORS, "draft"),
    *allow_post("task-open", INSTRUCTORS, "draft"),
    *allow_post("task-start-reviewing", INSTRUCTORS, "published"),
    *allow_post("task-close", INSTRUCTORS, "reviewing"),
    *allow_form("task-reopen", INSTRUCTORS, "closed", {"review_by": format_future_deadline(9)}),
    *allow_get("task-progress", STAFF, "reviewing"),
    *allow_post("task-remind", STAFF, "reviewing"),
    *allow_post("task-reassign", INSTRUCTORS, "reviewing"),
    *allow_form(
        "arrangement", STAFF, "reviewing rater", {"review_by": format_future_deadline(9), "reason": "Ill"}
    ),
    *allow_post("learner-excuse", INSTRUCTORS, "reviewing rater", {"excused": "on", "reason": "Ill"}),
    *allow_post("learner-reassign", INSTRUCTORS, "reviewing rater"),
]


def build_learner_pair_data(course_data):
    return {"first": course_data.cross_group_pair[0].email, "second": course_data.cross_group_pair[1].email}


def build_new_rater_data(course_data):
    return {"rater": course_data.other_peer.email}


ALLOCATION_RULES = [
    *allow_get("allocation", STAFF, "proposed"),
    *allow_post("allocation-propose", INSTRUCTORS, "proposed"),
    *allow_post("allocation-publish", INSTRUCTORS, "proposed"),
    *allow_post("allocation-unpublish", INSTRUCTORS, "published"),
    *allow_form("allocation-swap", INSTRUCTORS, "proposed", build_learner_pair_data, has_object_ids=True),
    *allow_get("pairs", STAFF, "reviewing"),
    *allow_form("pair-change", INSTRUCTORS, "reviewing review", build_new_rater_data, has_object_ids=True),
    *allow_get("blocked-pairs", STAFF, "course"),
    *allow_post("blocked-pairs", INSTRUCTORS, "course", build_learner_pair_data, has_object_ids=True),
    *allow_post("pair-unblock", INSTRUCTORS, "course blocked_pair"),
]

LEARNER_RULES = [
    *allow_get("my-course", LEARNERS, "course"),
    *(
        rule
        for task in ("proposed", "published", "reviewing")
        for rule in allow_get("my-task", LEARNERS, task)
    ),
    *allow_get("my-task", LEARNERS, "closed"),
    *allow_get("my-task", LEARNERS, "released"),
    *allow_get("my-task", NOBODY, "draft"),
    *allow_get("my-report", LEARNERS, "reviewing"),
    *allow_form("my-report", LEARNERS, "published", {"text": "New", "replaces": 1}),
    *allow_form("my-report", NOBODY, "draft", {"text": "New"}),
    *allow_post("my-report-check", LEARNERS, "published", {"text": "New"}, writers=NOBODY),
    *allow_post("my-appeal", LEARNERS, "released", {"text": "Again"}),
    *allow_post("comment-vote", LEARNERS, "released comment_key", {"helpful": "yes"}, writers=AUTHOR),
    *(
        rule
        for allowed_users, token in [
            (RATER, "token"),
            (NOBODY, "token_of_withdrawn"),
            (NOBODY, "unopened_review_token"),
        ]
        for rule in [
            *allow_form("review", allowed_users, token, RATING_DATA),
            *allow_get("review-receipt", allowed_users, token),
            *allow_post("review-draft", allowed_users, token, RATING_DATA),
            *allow_post("review-decline", allowed_users, token, {"reason": "conflict", "note": "Sister"}),
        ]
    ),
    *allow_form("my-self-assessment", LEARNERS, "reviewing", RATING_DATA),
    *allow_post("my-self-assessment-draft", LEARNERS, "reviewing", RATING_DATA),
    *allow_get("review-file", RATER, "token file_key"),
    *allow_get("review-file", NOBODY, "token_of_withdrawn file_key_of_withdrawn"),
    *allow_get("report-file", STAFF | AUTHOR, "version"),
    *allow_get("report-file", STAFF | AUTHOR, "version", {"original": 1}),
    *allow_get("report-file", STAFF, "version_of_withdrawn"),
    *allow_get("report-comparison", STAFF | AUTHOR, "version"),
    *allow_get("review-comparison", RATER, "token file_key"),
    *allow_get("review-comparison", NOBODY, "token_of_withdrawn file_key_of_withdrawn"),
    *allow_get("review-earlier-file", RATER, "token file_key"),
]

SCALE_DATA = {"low_0": 1, "high_0": 5, "absent_is_missing": "no"}
RESULT_RULES = [
    *allow_get("marks", STAFF, "closed"),
    *allow_get("moderation", STAFF, "closed"),
    *allow_get("marking", STAFF, "closed"),
    *allow_post("marking-open", STAFF, "closed", writers=MARKERS),
    *allow_get("marking-report", STAFF, "closed marked_report"),
    *allow_post("marking-report", MARKERS, "closed marked_report", {"level-0": 4}),
    *allow_post("marking-draft", MARKERS, "closed marked_report", {"level-0": 4}),
    *allow_post("marking-claim", STAFF, "closed marked_report", writers=MARKERS),
    *allow_post("recompute", INSTRUCTORS, "released", {"wanted": "on"}),
    *allow_get("report", STAFF, "released author"),
    *allow_get("report", STAFF, "reviewing author"),
    *allow_post("staff-mark", STAFF, "closed author", {"score": 5}),
    *allow_post("override", INSTRUCTORS, "closed author", {"points": 100, "reason": "Because"}),
    *allow_get("staff-review", STAFF, "submitted_review"),
    *allow_post("review-void", STAFF, "submitted_review", {"reason": "Because"}),
    *allow_post("review-keep", STAFF, "submitted_review"),
    *allow_post("review-restore", STAFF, "voided_review"),
    *allow_post("review-reopen", STAFF, "submitted_review", {"until": format_future_deadline(2)}),
    *allow_post("review-hide", STAFF, "submitted_review", {"hidden": "on"}),
    *allow_get("task-criteria", STAFF, "released"),
    *allow_form("rater-note", STAFF, "reviewing rater", {"text": "Be specific"}),
    *allow_get("export-criteria", INSTRUCTORS, "course release"),
    *allow_get("export-reviews", INSTRUCTORS, "course release"),
    *allow_get("raters", STAFF, "course"),
    *allow_get("rater", STAFF, "rater"),
    *allow_get("appeals", STAFF, "course"),
    *allow_form("appeal-answer", STAFF, "appeal", {"answer": "No"}),
    *allow_get("ranking", STAFF, "course"),
    *allow_post(
        "release-marks",
        INSTRUCTORS,
        "course",
        lambda course_data: {
            "marksheet": course_data.marksheet.pk,
            "note": "Out",
            "without_staff_marks": "on",
        },
        has_object_ids=True,
    ),
    *allow_get("release-preview", STAFF, "course"),
    *allow_get("release", STAFF, "course release"),
    *allow_get("exports", INSTRUCTORS, "course release"),
    *(
        rule
        for lms in ("canvas", "moodle", "blackboard", "brightspace")
        for rule in allow_get(
            "exports", INSTRUCTORS, "course release", {"lms": lms, "with_tasks": 1, "download": 1}
        )
    ),
    *allow_get("export-ranking", INSTRUCTORS, "course release =csv"),
    *allow_get("export-ranking", INSTRUCTORS, "course release =xlsx"),
    *allow_get("export-ratings", INSTRUCTORS, "course release", {"named": 1}),
    *allow_form("ratings-upload", INSTRUCTORS, "course", build_upload_data),
    *allow_form("ratings-preview", INSTRUCTORS, "course ratings_upload", SCALE_DATA),
    *allow_form("import-undo", INSTRUCTORS, "course ratings_import"),
    *allow_form("staff-marks-upload", INSTRUCTORS, "course", build_upload_data),
    *allow_form("staff-marks-preview", INSTRUCTORS, "course marks_upload"),
]

PLATFORM_DATA = {
    **dict.fromkeys(["name", "client_id", "deployment_ids"], "2"),
    **dict.fromkeys(["issuer", "login_url", "token_url", "keys_url"], "https://lms.invalid/2"),
}
UNSIGNED_REQUEST_OPTIONS = {"status": 400, "writers": NOBODY}
LTI_RULES = [
    *allow_get("lti-keys", ANYONE),
    *allow_get("lti-login", ANYONE, status=400),
    *allow_post("lti-login", ANYONE, **UNSIGNED_REQUEST_OPTIONS),
    *allow_post("lti-launch", ANYONE, "", {"state": "a", "id_token": "b"}, **UNSIGNED_REQUEST_OPTIONS),
    *allow_post("lti-deep-link", ANYONE, "", {"state": "a", "id_token": "b"}, **UNSIGNED_REQUEST_OPTIONS),
    *allow_get("lti-enter", ANYONE, "=wrong", status=400),
    *allow_post("lti-enter", ANYONE, "=wrong", {"account": "new"}, **UNSIGNED_REQUEST_OPTIONS),
    *allow_get("lti-platforms", ADMIN),
    *allow_form("lti-platform-add", ADMIN, "", PLATFORM_DATA),
    *allow_form("lti-platform", ADMIN, "platform", PLATFORM_DATA),
    *allow_get("lms", INSTRUCTORS, "course"),
    *allow_post("lms-roster", INSTRUCTORS, "course"),
    *allow_post("lms-disconnect", INSTRUCTORS, "course"),
    *allow_form("lms-grade", INSTRUCTORS, "course", {"release": 1}),
    *allow_form("lms-marks", INSTRUCTORS, "course released", {"release": 1}),
]

EXEMPLAR_DATA = {"title": "New", "text": "Words", **RATING_DATA}
EXEMPLAR_RULES = [
    *allow_get("exemplars", STAFF, "reviewing"),
    *allow_form("exemplar-create", STAFF, "reviewing", EXEMPLAR_DATA),
    *allow_form("exemplar-edit", STAFF, "exemplar", EXEMPLAR_DATA),
    *allow_post("exemplar-delete", INSTRUCTORS, "rated_exemplar"),
    *allow_get("my-exemplar-comparison", LEARNERS, "rated_exemplar"),
    *(
        rule
        for allowed_users, exemplar in [(LEARNERS, "exemplar"), (NOBODY, "draft_exemplar")]
        for rule in [
            *allow_form("my-exemplar", allowed_users, exemplar, RATING_DATA),
            *allow_post("my-exemplar-draft", allowed_users, exemplar, RATING_DATA),
            *allow_get("my-exemplar-comparison", allowed_users, exemplar),
            *allow_get("my-exemplar-file", allowed_users, exemplar),
        ]
    ),
]

PAGE_RULES = [
    *EXEMPLAR_RULES,
    *ACCOUNT_RULES,
    *ADMINISTRATION_RULES,
    *COURSE_RULES,
    *TASK_RULES,
    *ALLOCATION_RULES,
    *LEARNER_RULES,
    *RESULT_RULES,
    *excellent_reports.PAGE_RULES,
    *LTI_RULES,
]
