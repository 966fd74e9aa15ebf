import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from courses.selectors.audit import search_audit_entries


@pytest.mark.django_db(transaction=True)
def test_stored_sentence_stays_readable_and_searchable(course):
    executor = MigrationExecutor(connection)
    apps = executor.migrate([("courses", "0005_standard_names")]).apps
    sentence = 'Closed “100% "Réel" %(task)s”.'
    apps.get_model("courses", "AuditEntry").objects.create(course_id=course.pk, text=sentence)
    MigrationExecutor(connection).migrate(executor.loader.graph.leaf_nodes())
    entries = search_audit_entries(course, course.audit_entries.all(), '"reel"')
    assert [entry.text for entry in entries] == [sentence]
