"""Triggers for the constraints that span tables, which a check constraint cannot express.

On SQLite, Django alters a table by rebuilding it, which drops the table's triggers and fails on those that
read it. A migration that alters `Report`, `Authorship` or `Review` must therefore start with `DROP_TRIGGERS`
and end with `CREATE_TRIGGERS`.
"""

from typing import Any, NamedTuple

from django.db import migrations


class _Constraint(NamedTuple):
    name: str
    table: str
    columns: str
    # An SQL condition on the row NEW.
    violation: str


_TASK_MISMATCH = (
    "EXISTS (SELECT 1 FROM assessment_report WHERE id = NEW.report_id AND task_id <> NEW.task_id)"
)
_CONSTRAINTS = (
    _Constraint(
        "no_self_review",
        "assessment_review",
        "report_id, rater_id, purpose",
        "NEW.purpose = 'peer' AND EXISTS (SELECT 1 FROM assessment_authorship "
        "WHERE report_id = NEW.report_id AND member_id = NEW.rater_id)",
    ),
    _Constraint(
        "no_peer_rater_as_author",
        "assessment_authorship",
        "report_id, member_id",
        "EXISTS (SELECT 1 FROM assessment_review "
        "WHERE report_id = NEW.report_id AND rater_id = NEW.member_id AND purpose = 'peer')",
    ),
    _Constraint("review_in_report_task", "assessment_review", "report_id, task_id", _TASK_MISMATCH),
    _Constraint("authorship_in_report_task", "assessment_authorship", "report_id, task_id", _TASK_MISMATCH),
)


def create_triggers(apps: Any, schema_editor: Any) -> None:
    for name, table, columns, violation in _CONSTRAINTS:
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.execute(
                f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
                f"IF {violation} THEN RAISE check_violation USING MESSAGE = '{name}'; END IF; "
                "RETURN NEW; END $$"
            )
            schema_editor.execute(
                f"CREATE TRIGGER {name} BEFORE INSERT OR UPDATE OF {columns} ON {table} "
                f"FOR EACH ROW EXECUTE FUNCTION {name}()"
            )
            continue
        for suffix, event in ("insert", "INSERT"), ("update", f"UPDATE OF {columns}"):
            schema_editor.execute(
                f"CREATE TRIGGER {name}_{suffix} BEFORE {event} ON {table} WHEN {violation} "
                f"BEGIN SELECT RAISE(ABORT, '{name}'); END"
            )


def _drop_triggers(apps: Any, schema_editor: Any) -> None:
    for name, table, _columns, _violation in _CONSTRAINTS:
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.execute(f"DROP TRIGGER {name} ON {table}")
            schema_editor.execute(f"DROP FUNCTION {name}()")
        else:
            schema_editor.execute(f"DROP TRIGGER {name}_insert")
            schema_editor.execute(f"DROP TRIGGER {name}_update")


CREATE_TRIGGERS = migrations.RunPython(create_triggers, _drop_triggers)
DROP_TRIGGERS = migrations.RunPython(_drop_triggers, create_triggers)
