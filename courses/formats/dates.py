from datetime import datetime

from courses.models import Course
from courses.utils.dates import format_zoned_datetime


def format_course_datetime(timestamp: datetime, course: Course) -> str:
    """Format `timestamp` for pages and mail, in the course's time zone and with the zone's name."""
    return format_zoned_datetime(timestamp, course.zone_info)
