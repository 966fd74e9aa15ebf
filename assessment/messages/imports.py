from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

IMPORT_UNDONE = MessageType("import.undone", _("Undid the import of %(tasks)s. People removed: %(count)d."))
IMPORT_COMPLETED = MessageType("import.completed", _("Imported %(count)d ratings of %(tasks)s"))
STEP_FINDING_IMPORTED_ROWS = MessageType("step.finding_imported_rows", _("finding what it added"))
STEP_REMOVING_RATINGS = MessageType("step.removing_ratings", _("removing its ratings"))
STEP_READING_FILE = MessageType("step.reading_file", _("reading the file"))
STEP_STORING_RATINGS = MessageType("step.storing_ratings", _("storing the ratings"))
IMPORT_COURSE_CHANGED = MessageType(
    "import.course_changed", _("The roster or the tasks changed meanwhile, so nothing was imported.")
)
