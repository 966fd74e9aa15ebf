from datetime import datetime
from zoneinfo import ZoneInfo

from django.utils.formats import date_format


def format_zoned_datetime(timestamp: datetime, zone: ZoneInfo) -> str:
    return f"{date_format(timestamp.astimezone(zone), 'D j M Y, H:i')} ({zone.key})"
