from assessment.models.allocations import Allocation, BlockedPair, GroupMembership
from assessment.models.answers import Answer, Criterion
from assessment.models.excellent_reports import DisplayConsent, ExcellentReport
from assessment.models.exemplars import Exemplar, ExemplarAnswer
from assessment.models.imports import ImportedTask, RatingsImport
from assessment.models.jobs import Job
from assessment.models.marks import AnalysisRun, Estimate, Mark, Marksheet, ReportMark
from assessment.models.memberships import TaskSectionMembership, TaskTeamMembership
from assessment.models.moderation import Appeal, KeptRating, MarkingClaim, MarkOverride, StaffMark
from assessment.models.rater_feedback import RaterNote, VoteTotal
from assessment.models.releases import CourseGrade, Release
from assessment.models.reports import Authorship, Report, ReportFile, ReportVersion
from assessment.models.reviews import Review, ReviewRevision
from assessment.models.tasks import Rubric, Task, TaskAccommodation

__all__ = [
    "Allocation",
    "AnalysisRun",
    "Answer",
    "Appeal",
    "Authorship",
    "BlockedPair",
    "CourseGrade",
    "Criterion",
    "DisplayConsent",
    "Estimate",
    "ExcellentReport",
    "Exemplar",
    "ExemplarAnswer",
    "GroupMembership",
    "ImportedTask",
    "Job",
    "KeptRating",
    "Mark",
    "MarkOverride",
    "MarkingClaim",
    "Marksheet",
    "RaterNote",
    "RatingsImport",
    "Release",
    "Report",
    "ReportFile",
    "ReportMark",
    "ReportVersion",
    "Review",
    "ReviewRevision",
    "Rubric",
    "StaffMark",
    "Task",
    "TaskAccommodation",
    "TaskSectionMembership",
    "TaskTeamMembership",
    "VoteTotal",
]
