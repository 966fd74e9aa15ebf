"""The API's routes: at the root, under a course, and under a task."""

from rest_framework.routers import SimpleRouter

from assessment.api import (
    allocations,
    appeals,
    comparisons,
    criteria,
    excellent_reports,
    exemplars,
    exports,
    imports,
    jobs,
    learner_exemplars,
    learner_reports,
    learner_results,
    learner_reviews,
    marking,
    marks,
    progress,
    rater_feedback,
    releases,
    reports,
    reviews,
    rubrics,
    self_assessments,
    tasks,
)
from assessment.api.courses import CourseLifecycleViewSet
from courses.api import accounts, members, rosters

ROUTE_NAMES = {
    "{basename}-list": "api-{basename}s",
    "{basename}-detail": "api-{basename}",
    "{basename}-{url_name}": "api-{url_name}",
}


class ApiRouter(SimpleRouter):
    """Uses path converters, and names routes like the pages: `api-tasks`, `api-task`, `api-task-open`."""

    routes = [route._replace(name=ROUTE_NAMES[route.name]) for route in SimpleRouter.routes]

    def __init__(self) -> None:
        super().__init__(use_regex_path=False)


root_router = ApiRouter()
root_router.register("", accounts.AccountViewSet, "account")
root_router.register("courses", CourseLifecycleViewSet, "course")
root_router.register("members", members.MemberViewSet, "member")
root_router.register("tasks", tasks.TaskViewSet, "task")
root_router.register("report-versions", reports.ReportVersionViewSet, "report-version")
root_router.register("report-versions", comparisons.ReportComparisonViewSet, "report-comparison")
root_router.register("mine/reviews", comparisons.ReviewComparisonViewSet, "my-review-comparison")
root_router.register("reviews", reviews.ReviewViewSet, "review")
root_router.register("exemplars", exemplars.ExemplarViewSet, "exemplar")
root_router.register("mine/exemplars", learner_exemplars.LearnerExemplarViewSet, "my-exemplar")
root_router.register("jobs", jobs.JobViewSet, "job")
root_router.register("appeals", appeals.AppealViewSet, "appeal")
root_router.register("excellent-reports", excellent_reports.ExcellentReportViewSet, "excellent-report")
root_router.register(
    "mine/excellent-reports", excellent_reports.LearnerExcellentReportViewSet, "my-excellent-report"
)
root_router.register("exports", exports.SiteExportViewSet, "export")
root_router.register("mine/reviews", learner_reviews.LearnerReviewViewSet, "my-review")

course_router = ApiRouter()
course_router.register("members", members.CourseMemberViewSet, "member")
course_router.register("invitations", members.InvitationViewSet, "invitation")
course_router.register("roster", rosters.RosterViewSet, "roster")
course_router.register("tasks", tasks.CourseTaskViewSet, "task")
course_router.register("blocked-pairs", allocations.BlockedPairViewSet, "blocked-pair")
course_router.register("jobs", jobs.CourseJobViewSet, "job")
course_router.register("raters", marks.RaterViewSet, "rater")
course_router.register("releases", releases.ReleaseViewSet, "release")
course_router.register("", releases.RankingViewSet, "ranking")
course_router.register("appeals", appeals.CourseAppealViewSet, "appeal")
course_router.register("ratings", imports.RatingsUploadViewSet, "ratings-upload")
course_router.register("ratings/imports", imports.RatingsImportViewSet, "ratings-import")
course_router.register("staff-marks", imports.StaffMarksUploadViewSet, "staff-marks-upload")
course_router.register("releases", exports.ReleaseExportViewSet, "export")
course_router.register("mine/tasks", learner_reports.LearnerCourseTaskViewSet, "my-task")
course_router.register("mine", learner_results.LearnerGradeViewSet, "my-grade")

task_router = ApiRouter()
task_router.register("", rubrics.RubricViewSet, "rubric")
task_router.register("", progress.ProgressViewSet, "progress")
task_router.register("exemplars", exemplars.TaskExemplarViewSet, "exemplar")
task_router.register("mine/exemplars", learner_exemplars.LearnerTaskExemplarViewSet, "my-exemplar")
task_router.register("learners", progress.AccommodationViewSet, "accommodation")
task_router.register("reports", reports.ReportViewSet, "report")
task_router.register("", allocations.AllocationViewSet, "allocation")
task_router.register("reviews", reviews.TaskReviewViewSet, "review")
task_router.register("", marks.MarksheetViewSet, "marksheet")
task_router.register("marking", marking.MarkingViewSet, "staff-review")
task_router.register("marks", marks.MarkViewSet, "mark")
task_router.register("", criteria.CriterionStatisticsViewSet, "criterion")
task_router.register("raters", rater_feedback.RaterNoteViewSet, "rater-note")
task_router.register("reports", marks.ModerationViewSet, "moderation")
task_router.register("", learner_reports.LearnerReportViewSet, "my-report")
task_router.register("mine", self_assessments.SelfAssessmentViewSet, "my-self-assessment")
task_router.register("mine/reviews", learner_reviews.AssignmentViewSet, "my-review")
task_router.register("mine", learner_results.FeedbackViewSet, "my-result")
task_router.register("mine", rater_feedback.RaterFeedbackViewSet, "my-reviewing")
task_router.register("excellent-reports", excellent_reports.TaskExcellentReportViewSet, "excellent-report")
task_router.register(
    "mine/excellent-reports", excellent_reports.LearnerTaskExcellentReportViewSet, "my-excellent-report"
)
task_router.register("mine/appeals", learner_results.LearnerAppealViewSet, "my-appeal")
