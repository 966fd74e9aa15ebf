"""The API's access rules, which match those of the pages."""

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
    allow_delete,
    allow_form,
    allow_get,
    allow_patch,
    allow_post,
    allow_put,
)
from tests.support.access.site import format_future_deadline
from tests.support.rubrics import build_rubric_upload_data

TITLE_DATA, REASON_DATA = {"title": "New"}, {"reason": "Because"}
RATING_DATA = {"levels": [3], "comment": "Fine"}
RUBRIC_DATA = {"criteria": [{"title": "New", "levels": [{"label": "No"}, {"label": "Yes"}]}]}
FUTURE_DEADLINE = format_future_deadline(9) + "Z"


def build_learner_pair_data(course_data):
    return {"first": course_data.cross_group_pair[0].pk, "second": course_data.cross_group_pair[1].pk}


def build_ratings_data(course_data):
    return {
        "file": SimpleUploadedFile("table.csv", bytes(course_data.ratings_upload.data)),
        "low": 1,
        "high": 5,
    }


def build_staff_marks_data(course_data):
    return {"file": SimpleUploadedFile("table.csv", bytes(course_data.marks_upload.data))}


def build_object_id_options(**fields):
    """Return rule options for a body that maps each field to the id of a course data attribute."""
    return {
        "data": lambda course_data: {field: getattr(course_data, name).pk for field, name in fields.items()},
        "has_object_ids": True,
    }


ACCOUNT_RULES = [
    *allow_get("api-schema", ANYONE),
    *allow_get("api-docs", ANYONE),
    *allow_get("api-unknown", ANYONE, status=404),
    *allow_form("api-tokens", SIGNED_IN, "", {"name": "Another", "days": 7}),
    *allow_post("api-token-revoke", AUTHOR, "api_token"),
    *allow_get("api-me", SIGNED_IN),
    *allow_post(
        "api-invitation-accept",
        SIGNED_IN,
        "",
        lambda course_data: {"link": course_data.invitation},
        writers=ADMIN | {"outsider"},
    ),
]

COURSE_RULES = [
    *allow_get("api-courses", SIGNED_IN),
    *allow_post("api-courses", COURSE_CREATORS, "", TITLE_DATA | {"time_zone": "UTC"}),
    *allow_get("api-course", MEMBERS, "course"),
    *allow_patch("api-course", INSTRUCTORS, "course", TITLE_DATA),
    *allow_delete("api-course", INSTRUCTORS, "archived_course"),
    *allow_post("api-course-archive", INSTRUCTORS, "course"),
    *allow_post("api-course-unarchive", INSTRUCTORS, "archived_course"),
    *allow_post("api-course-copy", INSTRUCTORS, "course", TITLE_DATA),
    *allow_post("api-join-code", INSTRUCTORS, "course"),
    *allow_delete("api-join-code", INSTRUCTORS, "course"),
    *allow_get("api-log", STAFF, "course"),
    *allow_get("api-members", STAFF, "course"),
    *allow_post(
        "api-members", INSTRUCTORS, "course", {"name": "Al", "email": "al@example.edu", "role": "instructor"}
    ),
    *allow_post("api-invitations", INSTRUCTORS, "course"),
    *allow_get("api-member", INSTRUCTORS, "invited"),
    *allow_patch("api-member", INSTRUCTORS, "author", {"role": "instructor", "team": "Blue"}),
    *allow_post("api-member-place", INSTRUCTORS, "withdrawn", {"do": "return"}),
    *allow_post("api-roster-preview", INSTRUCTORS, "course", {"text": "al@example.edu"}, writers=NOBODY),
    *allow_post("api-roster-import", INSTRUCTORS, "course", {"text": "al@example.edu"}),
    *allow_get("api-jobs", STAFF, "course"),
    *allow_get("api-job", STAFF, "job"),
    *allow_post("api-job-dismiss", STAFF, "failed_import"),
    *allow_post("api-job-retry", STAFF, "job"),
]

TASK_RULES = [
    *allow_get("api-tasks", STAFF, "course"),
    *allow_post("api-tasks", INSTRUCTORS, "course", TITLE_DATA),
    *allow_get("api-task", STAFF, "reviewing"),
    *allow_patch("api-task", INSTRUCTORS, "draft", TITLE_DATA | {"instructions": "Write"}),
    *allow_delete("api-task", INSTRUCTORS, "draft"),
    *allow_post("api-task-copy", INSTRUCTORS, "draft", **build_object_id_options(course="course")),
    *allow_post("api-task-open", INSTRUCTORS, "draft"),
    *allow_post("api-task-start-reviewing", INSTRUCTORS, "published"),
    *allow_post("api-task-close", INSTRUCTORS, "reviewing"),
    *allow_post("api-task-reopen", INSTRUCTORS, "closed", {"review_by": FUTURE_DEADLINE}),
    *allow_get("api-rubric", MEMBERS, "reviewing"),
    *allow_get("api-rubric", STAFF, "draft"),
    *allow_put("api-rubric", INSTRUCTORS, "draft", RUBRIC_DATA),
    *allow_get("api-rubric-sources", INSTRUCTORS, "draft"),
    *allow_post(
        "api-rubric-reuse",
        INSTRUCTORS,
        "draft",
        lambda course_data: {"task": course_data.reviewing.pk},
        writers=NOBODY,
        has_object_ids=True,
    ),
    *allow_post("api-rubric-preview", INSTRUCTORS, "draft", build_rubric_upload_data, writers=NOBODY),
    *allow_get("api-rubric-export", STAFF, "draft"),
    *allow_get("api-progress", STAFF, "reviewing"),
    *allow_put(
        "api-extension",
        STAFF,
        "reviewing rater",
        REASON_DATA | {"submit_by": None, "review_by": FUTURE_DEADLINE},
    ),
    *allow_put("api-excusal", INSTRUCTORS, "reviewing rater", REASON_DATA | {"excused": True}),
    *allow_post("api-task-remind", STAFF, "reviewing"),
    *allow_post("api-task-reassign", INSTRUCTORS, "reviewing", **build_object_id_options(member="rater")),
    *allow_get("api-reports", STAFF, "reviewing"),
    *allow_get("api-report", STAFF, "reviewing author"),
    *allow_get("api-report-file", STAFF | AUTHOR, "version"),
    *allow_get("api-report-file", STAFF | AUTHOR, "version", {"original": "true"}),
    *allow_get("api-report-file", STAFF, "version_of_withdrawn"),
    *allow_get("api-report-comparison", STAFF | AUTHOR, "version"),
    *allow_get("api-my-review-comparison", RATER, "token file_key"),
    *allow_get("api-my-review-earlier-file", RATER, "token file_key"),
]

ALLOCATION_RULES = [
    *allow_get("api-allocation", STAFF, "proposed"),
    *allow_get("api-seats", STAFF, "proposed"),
    *allow_post("api-allocation-form", INSTRUCTORS, "proposed"),
    *allow_post("api-allocation-publish", INSTRUCTORS, "proposed"),
    *allow_post("api-allocation-unpublish", INSTRUCTORS, "published"),
    *allow_post("api-allocation-swap", INSTRUCTORS, "proposed", build_learner_pair_data, has_object_ids=True),
    *allow_get("api-blocked-pairs", STAFF, "course"),
    *allow_post("api-blocked-pairs", INSTRUCTORS, "course", build_learner_pair_data, has_object_ids=True),
    *allow_delete("api-blocked-pair", INSTRUCTORS, "course blocked_pair"),
    *allow_get("api-reviews", STAFF, "reviewing"),
    *allow_post("api-review-rater", INSTRUCTORS, "review", **build_object_id_options(rater="other_peer")),
]

RESULT_RULES = [
    *allow_get("api-review", STAFF, "submitted_review"),
    *allow_post("api-review-void", STAFF, "submitted_review", REASON_DATA),
    *allow_post("api-review-keep", STAFF, "submitted_review"),
    *allow_post("api-review-restore", STAFF, "voided_review"),
    *allow_post("api-review-reopen", STAFF, "submitted_review", {"until": FUTURE_DEADLINE}),
    *allow_post("api-review-hide", STAFF, "submitted_review", {"hidden": True}),
    *allow_get("api-marksheet", STAFF, "closed"),
    *allow_get("api-marks", STAFF, "closed"),
    *allow_post("api-recompute", INSTRUCTORS, "released", {"wanted": True}),
    *allow_get("api-staff-reviews", STAFF, "closed"),
    *allow_post("api-marking-next", STAFF, "closed", writers=MARKERS),
    *allow_get("api-staff-review", STAFF, "closed marked_report"),
    *allow_put("api-staff-review", STAFF, "closed marked_report", {"levels": [4]}, writers=MARKERS),
    *allow_put("api-marking-draft", STAFF, "closed marked_report", {"levels": [4]}, writers=MARKERS),
    *allow_put("api-marking-claim", STAFF, "closed marked_report", writers=MARKERS),
    *allow_delete("api-marking-claim", STAFF, "closed claimed_report"),
    *allow_put("api-staff-mark", STAFF, "closed author", {"score": 5}),
    *allow_delete("api-staff-mark", STAFF, "released classmate"),
    *allow_put("api-override", INSTRUCTORS, "closed author", REASON_DATA | {"points": 100}),
    *allow_delete("api-override", INSTRUCTORS, "released rater"),
    *allow_get("api-criteria", STAFF, "released"),
    *allow_get("api-rater-note", STAFF, "released rater"),
    *allow_put("api-rater-note", STAFF, "reviewing rater", {"text": "Be specific"}),
    *allow_delete("api-rater-note", STAFF, "released rater"),
    *allow_get("api-export-criteria", INSTRUCTORS, "course release"),
    *allow_get("api-export-reviews", INSTRUCTORS, "course release"),
    *allow_get("api-raters", STAFF, "course"),
    *allow_get("api-releases", STAFF, "course"),
    *allow_post(
        "api-releases",
        INSTRUCTORS,
        "course",
        lambda course_data: {"marksheets": [course_data.marksheet.pk], "note": "Out"},
        has_object_ids=True,
    ),
    *allow_get("api-release-preview", STAFF, "course"),
    *allow_get("api-release-changes", STAFF, "course"),
    *allow_get("api-release", STAFF, "course release"),
    *allow_get("api-ranking", STAFF, "course"),
    *allow_get("api-appeals", STAFF, "course"),
    *allow_post("api-appeal-answer", STAFF, "appeal", {"answer": "No"}),
    *allow_post("api-ratings-preview", INSTRUCTORS, "course", build_ratings_data, writers=NOBODY),
    *allow_post("api-ratings-import", INSTRUCTORS, "course", build_ratings_data),
    *allow_get("api-ratings-imports", INSTRUCTORS, "course"),
    *allow_post("api-import-undo", INSTRUCTORS, "course ratings_import"),
    *allow_post("api-staff-marks-preview", INSTRUCTORS, "course", build_staff_marks_data, writers=NOBODY),
    *allow_post("api-staff-marks-import", INSTRUCTORS, "course", build_staff_marks_data),
    *allow_get("api-export-ranking", INSTRUCTORS, "course release"),
    *allow_get(
        "api-export-gradebook", INSTRUCTORS, "course release", {"lms": "moodle", "accept_notices": True}
    ),
    *allow_get("api-export-ratings", INSTRUCTORS, "course release"),
    *allow_get("api-export-all-rankings", ADMIN),
]

LEARNER_RULES = [
    *allow_get("api-my-tasks", LEARNERS, "course"),
    *allow_get("api-my-grade", LEARNERS, "course"),
    *(
        rule
        for allowed_users, task in [(LEARNERS, "published"), (LEARNERS, "reviewing"), (NOBODY, "draft")]
        for route in ("api-my-task", "api-my-report", "api-my-reviews")
        for rule in allow_get(route, allowed_users, task)
    ),
    *allow_put("api-my-report", LEARNERS, "published", {"text": "New"}),
    *allow_put("api-my-report", NOBODY, "draft", {"text": "New"}),
    *(
        rule
        for allowed_users, token in [
            (RATER, "token"),
            (NOBODY, "token_of_withdrawn"),
            (NOBODY, "unopened_review_token"),
        ]
        for rule in [
            *allow_get("api-my-review", allowed_users, token),
            *allow_put("api-my-review", allowed_users, token, RATING_DATA),
            *allow_put("api-my-review-draft", allowed_users, token, RATING_DATA),
            *allow_post(
                "api-my-review-decline", allowed_users, token, {"reason": "conflict", "note": "Sister"}
            ),
        ]
    ),
    *allow_get("api-my-self-assessment", LEARNERS, "reviewing"),
    *allow_put("api-my-self-assessment", LEARNERS, "reviewing", RATING_DATA),
    *allow_put("api-my-self-assessment-draft", LEARNERS, "reviewing", RATING_DATA),
    *allow_get("api-my-review-file", RATER, "token file_key"),
    *allow_get("api-my-review-file", NOBODY, "token_of_withdrawn file_key_of_withdrawn"),
    *allow_get("api-my-reviewing", LEARNERS, "released"),
    *allow_get("api-my-reviewing", NOBODY, "closed"),
    *allow_get("api-my-result", LEARNERS, "released"),
    *allow_get("api-my-result", NOBODY, "closed"),
    *allow_put("api-comment-vote", LEARNERS, "released comment_key", {"helpful": True}, writers=AUTHOR),
    *allow_get("api-my-appeals", LEARNERS, "released"),
    *allow_post("api-my-appeals", LEARNERS, "released", {"text": "Again"}),
]


def build_exemplar_data(course_data):
    return {"title": "New", "text": "Words", "answers": course_data.exemplar_answers}


EXEMPLAR_RULES = [
    *allow_get("api-exemplars", STAFF, "reviewing"),
    *allow_post("api-exemplars", STAFF, "reviewing", build_exemplar_data, has_object_ids=True),
    *allow_get("api-exemplar-progress", STAFF, "reviewing"),
    *allow_get("api-exemplar", STAFF, "exemplar"),
    *allow_put("api-exemplar", STAFF, "exemplar", build_exemplar_data, has_object_ids=True),
    *allow_delete("api-exemplar", INSTRUCTORS, "rated_exemplar"),
    *allow_get("api-my-exemplars", LEARNERS, "reviewing"),
    *allow_put("api-my-exemplar", LEARNERS, "rated_exemplar", RATING_DATA),
    *allow_put("api-my-exemplar", NOBODY, "draft_exemplar", RATING_DATA),
    *(
        rule
        for allowed_users, exemplar in [(LEARNERS, "exemplar"), (NOBODY, "draft_exemplar")]
        for rule in [
            *allow_get("api-my-exemplar", allowed_users, exemplar),
            *allow_put("api-my-exemplar-draft", allowed_users, exemplar, RATING_DATA),
            *allow_get("api-my-exemplar-file", allowed_users, exemplar),
        ]
    ),
]

API_RULES = [
    *EXEMPLAR_RULES,
    *ACCOUNT_RULES,
    *COURSE_RULES,
    *TASK_RULES,
    *ALLOCATION_RULES,
    *RESULT_RULES,
    *LEARNER_RULES,
    *excellent_reports.API_RULES,
]
