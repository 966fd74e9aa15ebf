"""The `backup` and `restore` commands are tested in tests/packaging."""

import json
import threading
import zipfile

from django.db import connection, transaction

from courses.models import AuditEntry, Course, Member
from courses.utils.stored_messages import TEXT
from peerassess.backups.write import write_backup
from tests.support import factories
from tests.support.processes import wait_until


def test_a_backup_made_during_writes_is_a_consistent_snapshot(transactional_db, tmp_path):
    stop_event = threading.Event()

    def write_rows():
        while not stop_event.wait(0.001):
            with transaction.atomic():
                course = factories.make_course()
                Member.objects.create(course=course, name="Someone")
                AuditEntry.objects.create(course=course, message=TEXT(text="Made."))
        connection.close()

    writer = threading.Thread(target=write_rows)
    writer.start()
    try:
        wait_until(Course.objects.exists)
        for number in range(3):
            write_backup(tmp_path / f"{number}.zip")
    finally:
        stop_event.set()
        writer.join()
    for backup in tmp_path.iterdir():
        with zipfile.ZipFile(backup) as archive:
            tables = [
                archive.read(f"tables/courses_{name}.jsonl") for name in ("course", "member", "auditentry")
            ]
            assert len({table.count(b"\n") for table in tables}) == 1
            assert json.loads(archive.read("manifest.json"))["missing"] == []
