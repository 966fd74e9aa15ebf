from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

STEP_READING_RATINGS = MessageType("step.reading_ratings", _("reading the ratings"))
STEP_REMOVING_MARKS = MessageType("step.removing_marks", _("removing the previous marks"))
STEP_WRITING_MARKS = MessageType("step.writing_marks", _("writing the marks"))
ANALYSIS_CORRECTION_NOT_CONVERGED = MessageType(
    "analysis.correction_not_converged", _("The correction for raters did not converge, so it gave no marks.")
)
ANALYSIS_ADAPTIVE_NOT_CONVERGED = MessageType(
    "analysis.adaptive_not_converged",
    _("The published adaptive average did not converge, so it is left empty."),
)
ANALYSIS_MODEL_NOT_CONVERGED = MessageType(
    "analysis.model_not_converged",
    _("The model did not converge, so ability, severity and consistency are left empty."),
)
