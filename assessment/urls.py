"""URL patterns of the learner and staff pages."""

from django.urls import URLPattern, URLResolver, include, path

from assessment.views import comparisons, excellent_reports, files
from assessment.views.learner import dashboard, self_assessments
from assessment.views.learner import exemplars as learner_exemplars
from assessment.views.learner import reports as learner_reports
from assessment.views.learner import reviews as learner_reviews
from assessment.views.learner import tasks as learner_tasks
from assessment.views.staff import (
    accommodations,
    allocations,
    appeals,
    courses,
    criteria,
    exemplars,
    exports,
    imports,
    jobs,
    marking,
    marks,
    progress,
    rater_notes,
    raters,
    releases,
    reports,
    reviews,
    rubrics,
    tasks,
)

learner_patterns = [
    path("", dashboard.show_home_view, name="home"),
    path("how-marks-are-made/", dashboard.show_marking_help_view, name="how-marks-are-made"),
    path("courses/<int:course_id>/mine/", dashboard.show_learner_course_view, name="my-course"),
    path("tasks/<int:task_id>/mine/", learner_tasks.show_learner_task_view, name="my-task"),
    path("tasks/<int:task_id>/mine/report/", learner_reports.submit_report_view, name="my-report"),
    path("tasks/<int:task_id>/mine/report/check/", learner_reports.check_report_view, name="my-report-check"),
    path("tasks/<int:task_id>/mine/appeal/", learner_tasks.create_appeal_view, name="my-appeal"),
    path(
        "tasks/<int:task_id>/mine/comments/<slug:key>/vote/",
        learner_tasks.vote_on_comment_view,
        name="comment-vote",
    ),
    path(
        "tasks/<int:task_id>/mine/self-assessment/",
        self_assessments.submit_self_assessment_view,
        name="my-self-assessment",
    ),
    path(
        "tasks/<int:task_id>/mine/self-assessment/draft/",
        self_assessments.save_self_assessment_draft_view,
        name="my-self-assessment-draft",
    ),
    path("reviews/<uuid:token>/", learner_reviews.submit_review_view, name="review"),
    path("reviews/<uuid:token>/receipt/", learner_reviews.show_review_receipt_view, name="review-receipt"),
    path("reviews/<uuid:token>/draft/", learner_reviews.save_review_draft_view, name="review-draft"),
    path("reviews/<uuid:token>/decline/", learner_reviews.decline_review_view, name="review-decline"),
    path("reviews/<uuid:token>/file/<slug:key>/", files.serve_review_file_view, name="review-file"),
    path("report-versions/<int:version_id>/file/", files.serve_report_file_view, name="report-file"),
    path(
        "report-versions/<int:version_id>/comparison/",
        comparisons.compare_report_view,
        name="report-comparison",
    ),
    path(
        "reviews/<uuid:token>/comparison/<slug:key>/",
        comparisons.compare_reviewed_report_view,
        name="review-comparison",
    ),
    path(
        "reviews/<uuid:token>/comparison/<slug:key>/file/",
        comparisons.serve_earlier_file_view,
        name="review-earlier-file",
    ),
]

course_patterns = [
    path("", courses.show_course_view, name="course"),
    path("copy/", courses.copy_course_view, name="course-copy"),
    path("tasks/new/", tasks.create_task_view, name="task-create"),
    path("learner-suggestions/", allocations.suggest_learners_view, name="learner-suggestions"),
    path("archive/", courses.archive_course_view, name="course-archive"),
    path("unarchive/", courses.unarchive_course_view, name="course-unarchive"),
    path("delete/", courses.delete_course_view, name="course-delete"),
    path("blocked-pairs/", allocations.list_blocked_pairs_view, name="blocked-pairs"),
    path("blocked-pairs/<int:pair_id>/remove/", allocations.unblock_pair_view, name="pair-unblock"),
    path("raters/", raters.list_raters_view, name="raters"),
    path("ranking/", releases.show_ranking_view, name="ranking"),
    path("appeals/", appeals.list_appeals_view, name="appeals"),
    path("releases/", releases.create_release_view, name="release-marks"),
    path("releases/preview/", releases.preview_release_view, name="release-preview"),
    path("releases/<int:number>/", releases.show_release_view, name="release"),
    path("releases/<int:number>/exports/", exports.show_exports_view, name="exports"),
    path(
        "releases/<int:number>/ranking.<str:file_format>", exports.export_ranking_view, name="export-ranking"
    ),
    path("releases/<int:number>/ratings.zip", exports.export_ratings_view, name="export-ratings"),
    path("releases/<int:number>/criteria.csv", exports.export_criterion_scores_view, name="export-criteria"),
    path("releases/<int:number>/reviews.csv", exports.export_reviews_view, name="export-reviews"),
    path(
        "ratings/upload/", imports.upload_import_file_view, {"import_kind": "ratings"}, name="ratings-upload"
    ),
    path("ratings/upload/<int:upload_id>/", imports.import_ratings_view, name="ratings-preview"),
    path("ratings/imports/<int:import_id>/undo/", imports.undo_import_view, name="import-undo"),
    path(
        "staff-marks/upload/",
        imports.upload_import_file_view,
        {"import_kind": "staff-marks"},
        name="staff-marks-upload",
    ),
    path("staff-marks/upload/<int:upload_id>/", imports.import_staff_marks_view, name="staff-marks-preview"),
]

allocation_patterns = [
    path("", allocations.show_allocation_view, name="allocation"),
    path("form/", allocations.request_allocation_view, name="allocation-propose"),
    path("publish/", allocations.publish_allocation_view, name="allocation-publish"),
    path("unpublish/", allocations.unpublish_allocation_view, name="allocation-unpublish"),
    path("swap/", allocations.swap_learners_view, name="allocation-swap"),
    path("pairs/", allocations.list_pairs_view, name="pairs"),
    path("pairs/<int:review_id>/", allocations.replace_rater_view, name="pair-change"),
]

task_patterns: list[URLPattern | URLResolver] = [
    path("", tasks.show_task_view, name="task"),
    path("edit/", tasks.update_task_view, name="task-edit"),
    path("rubric/", rubrics.edit_rubric_view, name="task-rubric"),
    path("rubric/reuse/", rubrics.list_rubric_sources_view, name="rubric-sources"),
    path("rubric/import/", rubrics.import_rubric_view, name="rubric-import"),
    path("rubric.<str:file_format>", rubrics.export_rubric_view, name="rubric-export"),
    path("exemplars/", exemplars.list_exemplars_view, name="exemplars"),
    path("exemplars/new/", exemplars.create_exemplar_view, name="exemplar-create"),
    path("copy/", tasks.copy_task_view, name="task-copy"),
    path("delete/", tasks.delete_task_view, name="task-delete"),
    path("open/", tasks.open_task_view, name="task-open"),
    path("start-reviewing/", tasks.start_reviewing_view, name="task-start-reviewing"),
    path("close/", tasks.close_task_view, name="task-close"),
    path("reopen/", tasks.reopen_task_view, name="task-reopen"),
    path("progress/", progress.show_task_progress_view, name="task-progress"),
    path("remind/", progress.remind_learners_view, name="task-remind"),
    path("reassign/", progress.reassign_idle_raters_view, name="task-reassign"),
    path("learners/<int:member_id>/arrangement/", accommodations.edit_accommodation_view, name="arrangement"),
    path("learners/<int:member_id>/excuse/", accommodations.set_excused_view, name="learner-excuse"),
    path("learners/<int:member_id>/reassign/", progress.reassign_idle_raters_view, name="learner-reassign"),
    path("groups/", include(allocation_patterns)),
    path("marks/", marks.list_marks_view, name="marks"),
    path("excellent-reports/", excellent_reports.list_excellent_reports_view, name="excellent-reports"),
    path("excellent-reports/invite/", excellent_reports.invite_report_view, name="excellent-report-invite"),
    path("marks/recompute/", marks.recompute_marks_view, name="recompute"),
    path("marking/", marking.show_marking_queue_view, name="marking"),
    path("marking/open/", marking.open_report_view, name="marking-open"),
    path("marking/<int:report_id>/", marking.mark_report_view, name="marking-report"),
    path("marking/<int:report_id>/claim/", marking.claim_report_view, name="marking-claim"),
    path("marking/<int:report_id>/draft/", marking.save_staff_draft_view, name="marking-draft"),
    path("criteria/", criteria.show_criterion_statistics_view, name="task-criteria"),
    path("raters/<int:member_id>/note/", rater_notes.edit_rater_note_view, name="rater-note"),
    path("moderation/", marks.show_moderation_queue_view, name="moderation"),
    path("reports/<int:member_id>/", reports.show_report_view, name="report"),
    path("reports/<int:member_id>/staff-mark/", reports.set_staff_mark_view, name="staff-mark"),
    path("reports/<int:member_id>/override/", reports.override_points_view, name="override"),
]

review_patterns = [
    path("", reviews.show_review_view, name="staff-review"),
    path("void/", reviews.void_review_view, name="review-void"),
    path("keep/", reviews.keep_rating_view, name="review-keep"),
    path("restore/", reviews.restore_review_view, name="review-restore"),
    path("reopen/", reviews.reopen_review_view, name="review-reopen"),
    path("hide/", reviews.set_comment_hidden_view, name="review-hide"),
]

excellent_report_patterns = [
    path("", excellent_reports.show_excellent_report_view, name="excellent-report"),
    path("file/", excellent_reports.serve_excellent_report_file_view, name="excellent-report-file"),
    path("consent/", excellent_reports.give_consent_view, name="excellent-report-consent"),
    path("decline/", excellent_reports.decline_consent_view, name="excellent-report-decline"),
    path("remove/", excellent_reports.remove_excellent_report_view, name="excellent-report-remove"),
]

exemplar_patterns = [
    path("edit/", exemplars.update_exemplar_view, name="exemplar-edit"),
    path("delete/", exemplars.delete_exemplar_view, name="exemplar-delete"),
    path("mine/", learner_exemplars.submit_attempt_view, name="my-exemplar"),
    path("mine/draft/", learner_exemplars.save_attempt_draft_view, name="my-exemplar-draft"),
    path("mine/comparison/", learner_exemplars.show_comparison_view, name="my-exemplar-comparison"),
    path("mine/file/", learner_exemplars.serve_exemplar_file_view, name="my-exemplar-file"),
]

urlpatterns = [
    *learner_patterns,
    path("courses/<int:course_id>/", include(course_patterns)),
    path("tasks/<int:task_id>/", include(task_patterns)),
    path("exemplars/<int:exemplar_id>/", include(exemplar_patterns)),
    path("jobs/<int:job_id>/", jobs.show_job_progress_view, name="job"),
    path("jobs/<int:job_id>/retry/", jobs.retry_job_view, name="job-retry"),
    path("jobs/<int:job_id>/dismiss/", jobs.dismiss_job_view, name="job-dismiss"),
    path("moderation/reviews/<int:review_id>/", include(review_patterns)),
    path("excellent-reports/<uuid:token>/", include(excellent_report_patterns)),
    path("raters/<int:member_id>/", raters.show_rater_view, name="rater"),
    path("appeals/<int:appeal_id>/", appeals.answer_appeal_view, name="appeal-answer"),
    path(
        "administration/rankings.<str:file_format>",
        exports.export_all_rankings_view,
        name="export-all-rankings",
    ),
]
