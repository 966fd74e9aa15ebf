import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.urls import reverse

from assessment.messages.tasks import TASK_REOPENED, TASK_SETTING_CHANGED
from courses.messages.members import MEMBER_ADDED, MEMBER_WITHDRAWN
from courses.models import Role
from courses.services.audit import record_audit_entry
from courses.utils import stored_messages
from courses.utils.stored_messages import TEXT, MessageType, get_message_types, render_message
from tests.support.messages import ParameterRecorder
from tests.support.pages import create_signed_in_client

NOON = datetime(2030, 1, 7, 12, tzinfo=UTC)


@pytest.mark.parametrize("count", [1, 2])
def test_every_declared_code_renders(count):
    for code, message_type in get_message_types().items():
        parameters = ParameterRecorder(count, unused=0)
        expected = message_type.template % parameters
        stored = json.loads(json.dumps(message_type(**parameters)))
        assert render_message(stored) == expected, code
        assert expected and not re.search(r"%\(|'unused'", expected), code


def test_messages_are_declared_where_every_process_finds_them():
    root = Path(stored_messages.__file__).parents[2]
    paths = [
        path
        for package in ("assessment", "courses", "peerassess")
        for path in (root / package).rglob("*.py")
        if "= MessageType(" in path.read_text(encoding="utf-8")
    ]
    assert [path.name for path in paths if path.parent.name != "messages"] == ["stored_messages.py"]


def test_duplicate_code_and_bad_parameters_raise_at_once():
    with pytest.raises(ValueError, match="already declared"):
        MessageType("text", "Other")
    with pytest.raises(KeyError, match="when"):
        TASK_REOPENED(task="Essay")
    with pytest.raises(TypeError, match="set"):
        TEXT(text={1})


def test_template_and_lazy_parameter_are_translated_when_shown(monkeypatch):
    message = MEMBER_ADDED(role=Role.LEARNER.label)
    catalog = {"Added to the course (%(role)s).": "Ajout au cours (%(role)s).", "Learner": "Apprenant"}
    monkeypatch.setattr("django.utils.translation._trans.gettext", lambda text: catalog.get(text, text))
    assert render_message(message) == "Ajout au cours (Apprenant)."


def test_datetime_follows_the_current_zone_of_the_course(course):
    message = TASK_SETTING_CHANGED(task="100% %(x)s", label="Due", old=None, new=NOON)
    record_audit_entry(course, message, actor=None)
    course.time_zone = "Asia/Tokyo"
    assert course.audit_entries.get().text == (
        "Changed a setting of “100% %(x)s”. Due: from – to Mon 7 Jan 2030, 21:00 (Asia/Tokyo)."
    )


def test_log_search_reads_the_rendered_text(course, instructor, learners):
    record_audit_entry(course, TASK_REOPENED(task="Économie", when=NOON), actor=None)
    record_audit_entry(course, MEMBER_WITHDRAWN(), actor=None, member=learners[0], reason="Left town")
    client, url = create_signed_in_client(instructor), reverse("audit-log", args=[course.pk])
    for text, expected_codes in {
        "reopened “econ": ["task.reopened"],
        "jan 2030": ["task.reopened"],
        "left town": ["member.withdrawn"],
        learners[0].name: ["member.withdrawn"],
        "parameters": [],
    }.items():
        page = client.get(url, {"q": text}).context["listing"].page
        assert [entry.message["code"] for entry in page] == expected_codes
