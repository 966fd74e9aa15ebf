from django.apps import AppConfig

from courses.signals import groupings_changed, roster_changed


class AssessmentConfig(AppConfig):
    name = "assessment"

    def ready(self) -> None:
        from assessment.services.allocations.invalidation import schedule_course_allocation_updates
        from assessment.services.marks import invalidate_marks_for_new_learners
        from assessment.services.memberships import update_running_task_memberships

        groupings_changed.connect(update_running_task_memberships)
        roster_changed.connect(schedule_course_allocation_updates)
        roster_changed.connect(invalidate_marks_for_new_learners)
