"""Nothing that a service acknowledged is lost."""

from django.core.files.storage import default_storage

from assessment.models import ReportFile
from tests.stateful.registry import register_invariant


@register_invariant
def check_acknowledged_rows(term, snapshot):
    term.ledger.verify_snapshot(snapshot)


@register_invariant
def check_acknowledged_files(term, snapshot):
    for version_id, content in term.uploads.items():
        (report_file,) = snapshot.filter_rows(ReportFile, version_id=version_id)
        with default_storage.open(report_file.original) as file:
            assert file.read() == content
        assert default_storage.exists(report_file.cleaned)
