"""Previewing and importing a roster."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from courses.api.fields import (
    ColumnMappingField,
    JsonIdListField,
    StringListField,
)
from courses.api.parsers import JsonParser
from courses.api.serializers import (
    InputSerializer,
    MemberSummarySerializer,
    OutputSerializer,
)
from courses.api.viewsets import BaseViewSet
from courses.exceptions import ActionError
from courses.formats.roster_columns import ROSTER_FIELD_TITLES
from courses.formats.rosters import IgnoredRosterEntry, IgnoreReason, read_roster
from courses.permissions import (
    INSTRUCTOR_ROLES,
    get_course_for_user,
)
from courses.selectors.rosters import describe_groupings, get_entry_display_name, plan_roster_import
from courses.services.rosters import MAX_EMAIL_DOMAIN_LENGTH, import_roster
from courses.services.uploads import select_roster_upload


@extend_schema_serializer(component_name="RosterList")
class RosterUploadSerializer(InputSerializer):
    """Either `text` or `file`: anything that the page takes, from a list of addresses to an LMS export."""

    domain = serializers.CharField(max_length=MAX_EMAIL_DOMAIN_LENGTH, required=False, allow_blank=True)
    text = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    file = serializers.FileField(required=False)
    columns = ColumnMappingField(ROSTER_FIELD_TITLES)

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        """Replace the four fields above with `roster`, the parsed file."""
        try:
            file = select_roster_upload(text=data.pop("text", ""), file=data.pop("file", None))
        except ActionError as error:
            raise serializers.ValidationError(str(error)) from error
        domain, mapping = data.pop("domain", ""), data.pop("columns", {})
        roster = read_roster(file.read(), name=file.name or "", email_domain=domain, mapping=mapping)
        return {**data, "roster": roster}


@extend_schema_serializer(component_name="RosterImport")
class RosterImportSerializer(RosterUploadSerializer):
    withdraw_absent = serializers.BooleanField(
        default=False, help_text="Withdraw learners who are not listed."
    )
    withdraw_ids = JsonIdListField(
        default=list, help_text="Withdraw only these of the learners who are not listed."
    )
    return_withdrawn = serializers.BooleanField(default=False, help_text="Bring back those who are listed.")
    confirm_joiners = serializers.BooleanField(default=False, help_text="Vouch for those who joined by code.")
    send_mail = serializers.BooleanField(
        default=True, help_text="Mail the invitations, if the site has mail."
    )
    previewed = serializers.CharField(
        required=False, help_text="A preview's `fingerprint`. The import is refused if it would now differ."
    )


class IgnoredRosterRowSerializer(OutputSerializer):
    row = serializers.IntegerField(source="entry.row")
    name = serializers.SerializerMethodField()
    reason = serializers.ChoiceField([reason.value for reason in IgnoreReason])
    value = serializers.CharField(help_text="The column and cell, if the reason is `role` or `status`.")

    def get_name(self, ignored: IgnoredRosterEntry) -> str:
        return get_entry_display_name(ignored.entry)


class RosterSummarySerializer(OutputSerializer):
    notices = StringListField()
    ignored_columns = StringListField(help_text="The titles of the columns that were not used.")
    ignored_rows = IgnoredRosterRowSerializer(many=True)


class RosterPreviewSerializer(RosterSummarySerializer):
    """How many rows would have each effect."""

    new = serializers.IntegerField()
    changed = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    staff = serializers.IntegerField()
    withdrawn = serializers.IntegerField()
    unconfirmed = serializers.IntegerField()
    absent = MemberSummarySerializer(many=True, help_text="The learners whom the list leaves out.")
    excluded_ids = JsonIdListField(
        help_text="Those of `absent` whom the list names as dropped, or with another role."
    )
    conflicts = StringListField(help_text="With any, an import is refused.")
    fingerprint = serializers.CharField()


@extend_schema_serializer(component_name="RosterImported")
class RosterImportResultSerializer(RosterSummarySerializer):
    added = serializers.IntegerField()
    updated = serializers.IntegerField()
    withdrawn = serializers.IntegerField()
    returned = serializers.IntegerField()


@extend_schema(tags=["roster"])
class RosterViewSet(BaseViewSet):
    parser_classes = [JsonParser, MultiPartParser]

    @extend_schema(request=RosterUploadSerializer, responses=RosterPreviewSerializer)
    @action(["post"], detail=False, url_path="preview", url_name="roster-preview")
    def preview_roster(self, request: Request, course_id: int) -> Response:
        """What importing a list would do (instructors)"""
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        roster = self.validate_body(RosterUploadSerializer)["roster"]
        plan = plan_roster_import(course, roster)
        preview = {
            **vars(roster),
            **{name: len(rows) for name, rows in vars(plan).items()},
            "absent": plan.absent,
            "conflicts": plan.conflicts,
            "excluded_ids": list(plan.exclusions),
            "notices": [*roster.notices, *describe_groupings(plan)],
            "fingerprint": plan.fingerprint,
        }
        return Response(RosterPreviewSerializer(preview).data)

    @extend_schema(request=RosterImportSerializer, responses=RosterImportResultSerializer)
    @action(["post"], detail=False, url_path="import", url_name="roster-import")
    def import_roster(self, request: Request, course_id: int) -> Response:
        """Import a list of learners, all or nothing (instructors)

        Repeating it adds nobody twice, and it withdraws nobody unless asked to.
        """
        course = get_course_for_user(self.user, course_id, roles=INSTRUCTOR_ROLES).course
        options = self.validate_body(RosterImportSerializer)
        roster = options.pop("roster")
        result = import_roster(course, roster, actor=self.user, **options)
        return Response(RosterImportResultSerializer({**vars(roster), **vars(result)}).data)
