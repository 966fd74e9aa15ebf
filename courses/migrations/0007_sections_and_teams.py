"""Split `Member.section` and `Member.team` into rows. `RosterLabels` keeps their text.

It is one transaction, so a failure changes nothing. It is reversible only on an empty database.
"""

from collections import defaultdict
from itertools import groupby
from typing import Any

from django.db import migrations, models

from courses.migrations._groupings import identify_teams, normalize_id, split_sections

BATCH_SIZE = 4_000


def create_groupings(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        # PostgreSQL refuses to alter a table that has pending checks of deferred foreign keys.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    schema_editor.execute(
        "INSERT INTO courses_rosterlabels (member_id, section, team) "
        "SELECT id, section, team FROM courses_member WHERE section <> '' OR team <> '' ORDER BY id"
    )
    members = (
        apps.get_model("courses", "Member")._base_manager.filter(is_visible=True).exclude(section="", team="")
    )
    rows = members.order_by("course", "pk").values_list("course", "pk", "role", "section", "team", named=True)
    for course_id, course_rows in groupby(rows, key=lambda row: row.course):
        create_course_groupings(apps, course_id, list(course_rows))


def create_course_groupings(apps: Any, course_id: int, rows: list[Any]) -> None:
    section_model, team_model, section_membership_model, team_membership_model = (
        apps.get_model("courses", name) for name in ("Section", "Team", "SectionMembership", "TeamMembership")
    )
    sections: dict[str, Any] = {}
    teams: dict[tuple[str, ...], Any] = {}
    # The section keys of each member who has any, by team key.
    team_sections: defaultdict[tuple[str, ...], list[Any]] = defaultdict(list)
    section_memberships, team_memberships = [], []
    # Staff are resolved separately: their labels must not count towards the size of a team.
    for is_learner in True, False:
        subset = [row for row in rows if (row.role == "learner") == is_learner]
        section_names = split_sections([row.section for row in subset])
        team_names = identify_teams([row.team for row in subset], section_names)
        for row, names, team_name in zip(subset, section_names, team_names, strict=True):
            keys = [normalize_id(name) for name in names]
            for position, (key, name) in enumerate(zip(keys, names, strict=True)):
                section = sections.setdefault(key, section_model(course_id=course_id, name=name))
                section_memberships.append(
                    section_membership_model(member_id=row.pk, section=section, position=position)
                )
            if team_name:
                team_key = tuple(map(normalize_id, team_name))
                team = teams.setdefault(
                    team_key, team_model(course_id=course_id, name=team_name[0], qualifier=team_name[1])
                )
                team_memberships.append(team_membership_model(member_id=row.pk, team=team))
                team_sections[team_key] += [keys] if keys else []
    for team_key, team in teams.items():
        member_keys = team_sections[team_key]
        shared = [key for key in next(iter(member_keys), ()) if all(key in keys for keys in member_keys)]
        if shared:
            team.section = sections[team_key[1] if team_key[1] in shared else shared[0]]
    section_model.objects.bulk_create(sections.values(), BATCH_SIZE)
    team_model.objects.bulk_create(teams.values(), BATCH_SIZE)
    section_membership_model.objects.bulk_create(section_memberships, BATCH_SIZE)
    team_membership_model.objects.bulk_create(team_memberships, BATCH_SIZE)


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0006_audit_messages"),
    ]

    operations = [
        migrations.CreateModel(
            name="Section",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "course",
                    models.ForeignKey(
                        db_index=False, on_delete=models.CASCADE, related_name="sections", to="courses.course"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SectionMembership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="section_memberships",
                        to="courses.member",
                    ),
                ),
                (
                    "section",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="memberships", to="courses.section"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("qualifier", models.TextField(blank=True)),
                (
                    "course",
                    models.ForeignKey(
                        db_index=False, on_delete=models.CASCADE, related_name="teams", to="courses.course"
                    ),
                ),
                (
                    "section",
                    models.ForeignKey(
                        null=True, on_delete=models.SET_NULL, related_name="teams", to="courses.section"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TeamMembership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "member",
                    models.OneToOneField(
                        on_delete=models.CASCADE, related_name="team_membership", to="courses.member"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="memberships", to="courses.team"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RosterLabels",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("section", models.CharField(blank=True, max_length=200, verbose_name="section")),
                ("team", models.CharField(blank=True, max_length=200, verbose_name="team")),
                (
                    "member",
                    models.OneToOneField(
                        on_delete=models.CASCADE, related_name="roster_labels", to="courses.member"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("section", ""), ("team", ""), _negated=True),
                        name="roster_labels_not_empty",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="section",
            constraint=models.UniqueConstraint(fields=("course", "name"), name="one_section_per_name"),
        ),
        migrations.AddConstraint(
            model_name="sectionmembership",
            constraint=models.UniqueConstraint(
                fields=("member", "section"), name="one_membership_per_section"
            ),
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(
                fields=("course", "name", "qualifier"), name="one_team_per_name"
            ),
        ),
        migrations.RunPython(create_groupings, migrations.RunPython.noop),
        migrations.RemoveField("member", "section"),
        migrations.RemoveField("member", "team"),
    ]
