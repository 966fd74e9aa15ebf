from importlib import import_module

from django.apps import apps
from django.db.models import F, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from courses.models import AuditEntry, Invitation, Mail, Member
from courses.services import audit
from courses.services.invitations import invite_members
from courses.utils.stored_messages import TEXT

migration = import_module("courses.migrations.0002_erased_members_and_mail_errors")


def test_member_restored_after_erasure_is_withdrawn_and_loses_the_invitation(course, monkeypatch):
    erased_member, same_name_member = (
        Member.objects.create(course=course, name="Erased person") for _ in range(2)
    )
    audit.record_audit_entry(
        course, TEXT(text="Erased this person’s data."), actor=None, member=erased_member
    )
    # The migration reads the fields that the model had then.
    entries = AuditEntry.objects.annotate(
        at=F("created_at"), text=Cast(KT("message__parameters__text"), TextField())
    )
    monkeypatch.delattr(AuditEntry, "text")
    monkeypatch.setattr(AuditEntry, "objects", entries)
    invite_members(course, [erased_member, same_name_member])
    migration.mark_erased_members(apps, None)
    assert list(Member.objects.exclude(erased_at=None)) == [erased_member]
    assert list(Member.objects.active()) == [same_name_member]
    assert Invitation.objects.get().member == same_name_member


def test_stored_exceptions_become_error_codes(learners):
    expected = {
        "SMTPRecipientsRefused({'a@example.edu': (550, b'No such user')})": "recipient",
        "SMTPAuthenticationError(535, b'No')": "configuration",
        "ConnectionRefusedError(111, 'Connection refused')": "connection",
        "": "",
    }
    Mail.objects.bulk_create(Mail(key=error, member=learners[0], error=error) for error in expected)
    migration.convert_mail_errors(apps, None)
    assert dict(Mail.objects.filter(error="").values_list("key", "error_code")) == expected
