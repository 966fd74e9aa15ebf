import csv

import pytest
from click.testing import CliRunner
from django.urls import reverse

from assessment.services.moderation import set_staff_mark
from optimizer.simulation.scenarios import draw_honest_class
from peerassess.cli import main
from tests.browser.actions import click_and_navigate
from tests.browser.checks import check_page
from tests.support.factories import run_jobs
from tests.support.results import get_marks_by_member


def read_rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def get_table_rows(page, name):
    """Return the cells of the first page of a table, keyed by the row's header."""
    rows = page.get_by_role("region", name=name, exact=True).locator("tbody tr").all_inner_texts()
    return {cells[0]: cells[1:] for row in rows for cells in [[cell.strip() for cell in row.split("\t")]]}


def check_upload_matches_command(page, course, *, path, scale, output_directory):
    """Upload `path`, and compare the stored and displayed results with those of `peerassess analyse`."""
    arguments = ["analyse", str(path), "--scale", *scale, "--out", str(output_directory)]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    page.goto(reverse("ratings-upload", args=[course.pk]))
    page.get_by_label("File").set_input_files(path)
    click_and_navigate(page, "Preview")
    page.get_by_label("Lowest possible score").fill(scale[0])
    page.get_by_label("Highest possible score").fill(scale[1])
    click_and_navigate(page, "Import the ratings")
    run_jobs()

    expected_marks = read_rows(output_directory / "marks.csv")
    for task in course.tasks.filter(title__in={row["task"] for row in expected_marks}):
        stored = {mark.member.name: mark for mark in get_marks_by_member(task).values()}
        page.goto(reverse("marks", args=[task.pk]))
        shown = get_table_rows(page, "Marks")
        assert shown and shown.keys() <= stored.keys()
        for row in expected_marks:
            if row["task"] == task.title:
                mark, expected = stored[row["author"]], [float(row[name]) for name in ("mark", "low", "high")]
                assert [mark.report_mark.mark, mark.report_mark.low, mark.report_mark.high] == pytest.approx(
                    expected, abs=1e-5
                )
                if cells := shown.get(row["author"]):
                    assert cells[1:3] == [
                        f"{mark.report_mark.mark:.2f}",
                        f"{mark.report_mark.low:.1f} – {mark.report_mark.high:.1f}",
                    ]
    check_page(page)

    check_page(page, reverse("raters", args=[course.pk]))
    expected_raters = {row["learner"]: row for row in read_rows(output_directory / "learners.csv")}
    shown = get_table_rows(page, "Raters")
    assert shown
    for name, cells in shown.items():
        expected = [
            float(expected_raters[name][key]) for key in ("severity", "severity_points", "consistency")
        ]
        assert [float(cell.split()[0]) for cell in cells[:3]] == pytest.approx(expected, abs=0.0051)
        assert bool(cells[-1]) == bool(expected_raters[name]["flag"])


def check_boundary_workflow(page, course, instructor, *, boundary):
    task = course.tasks.order_by("pk").first()
    for mark in list(get_marks_by_member(task).values())[:8]:
        if mark.report_mark_or_empty.mark is not None:
            set_staff_mark(task, author=mark.member, score=int(mark.report_mark.mark), actor=instructor.user)
    run_jobs()
    page.goto(reverse("moderation", args=[task.pk]))
    page.get_by_label("Grade boundaries").fill(boundary)
    click_and_navigate(page, "List the closest first")
    check_page(page)
    rows = get_table_rows(page, "Reports to check")
    percentages = [int(cells[-1]) for cells in rows.values() if cells[-1] != "–"]
    assert percentages == sorted(percentages, reverse=True) and percentages[0] > percentages[-1]
    click_and_navigate(page, "Open the first report")
    page.get_by_role("region", name="Reviews of this report").get_by_role("link").first.click()
    page.get_by_text("Correction", exact=True).wait_for()
    check_page(page)


def test_an_upload_gives_the_commands_marks_and_rater_estimates(open_page_as, course, instructor, tmp_path):
    ratings, _ = draw_honest_class(0, learner_count=20, task_count=2, mean_quality=0.75)
    rows = zip(ratings.task, ratings.author, ratings.rater, ratings.score, strict=True)
    path, page = tmp_path / "ratings.csv", open_page_as(instructor)
    path.write_text("task,author,rater,score\n" + "".join("t{},p{},p{},{:g}\n".format(*row) for row in rows))
    check_upload_matches_command(page, course, path=path, scale=("1", "5"), output_directory=tmp_path / "out")
    check_boundary_workflow(page, course, instructor, boundary="3.5")
