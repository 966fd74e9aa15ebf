"""What must hold for the stored term after an upgrade. `term_builder.py` describes its contents."""

import re
from datetime import timedelta
from statistics import fmean
from urllib.parse import urljoin, urlsplit

import lxml.html
import pytest
from django.urls import reverse

from assessment.jobs.scheduler import process_task_deadlines
from courses.models import User
from peerassess.api.tokens import create_token
from peerassess.lti.models import Platform
from tests.compatibility.api_client import ApiClient, create_http_client
from tests.compatibility.recording import load_responses
from tests.compatibility.responses import find_differences, serialize_response
from tests.support import factories
from tests.support.lti.client import fetch_launch_form
from tests.support.lti.platform import MockLms
from tests.support.lti.platform_services import INSTRUCTOR_ROLES

# Responses that only a later release may change, and those that never change.
LATEST_RELEASE_PATH = re.compile(r"/mine/(result|grade)/|/ranking/|/releases/")
NUMBERED_RELEASE_PATH = re.compile(r"/releases/\d+/|\?release=\d+")
# The application's own explanations. Their wording is free, but not whether there is one.
MESSAGE_FIELDS = {"why_no_report", "why_not_writable"}


def is_allowed_difference(request_path, field_path, recorded, actual):
    # Tasks 1 and 4 have a custom rubric, which 0.1.0 explained with the default rubric's levels.
    if field_path[-1] == "rule" and request_path.startswith(("tasks/1/", "tasks/4/")):
        return "Points are stars ÷ 5" in actual and "Bad" not in actual
    # Release 1 has a learner who is excused from its only task. 0.1.0 left that grade empty.
    if "/releases/1/exports/gradebook/" in request_path and "Peer assessment" in field_path:
        return recorded == "" and actual in ("EX", "-")
    return field_path[-1] in MESSAGE_FIELDS and bool(recorded) == bool(actual) and actual != "<missing>"


class TermChecks:
    def __init__(self, manifest):
        self.manifest, self.records = manifest, load_responses()
        self.clients = {account: ApiClient(token) for account, token in manifest["tokens"].items()}
        self.staff = self.clients["instructor"]
        self.course_path = f"courses/{manifest['course_id']}/"
        self.task_paths = {key: f"tasks/{task_id}/" for key, task_id in manifest["task_ids"].items()}
        self.active_learners = [f"learner{number:02}" for number in range(1, 9)]

    def compare_responses(self, records):
        assert records
        differences = []
        for record in records:
            account, path = record["account"], record["path"]
            actual_record = (
                record | {"body": None} | serialize_response(self.clients[account].get_response(path))
            )
            differences += [
                f"{account}: GET {path} {list(field_path)}: {recorded!r:.300} became {actual!r:.300}"
                for field_path, recorded, actual in find_differences(record, actual_record)
                if not is_allowed_difference(path, field_path, recorded, actual)
            ]
        assert not differences, "\n".join([f"{len(differences)} differences:", *differences[:40]])

    def compare_all_responses(self):
        self.compare_responses(self.records)

    def compare_released_responses(self, pattern=LATEST_RELEASE_PATH):
        self.compare_responses([record for record in self.records if pattern.search(record["path"])])

    def sign_in(self, account):
        client = create_http_client()
        credentials = {"login": f"{account}@example.org", "password": self.manifest["password"]}
        assert client.post(reverse("account_login"), credentials).status_code == 302
        return client

    def visit_pages(self):
        """Follow links from the home page: stored JSON of an older shape must not break any page."""
        for account, min_page_count in ("instructor", 40), ("learner01", 8):
            client, pending_paths, visited_keys = self.sign_in(account), ["/"], set()
            while pending_paths:
                path = pending_paths.pop()
                # One page of each kind for each task or course.
                key = re.sub(r"(?<!^/tasks)(?<!^/courses)/[0-9a-f-]*\d[0-9a-f-]*(?=/)", "/ID", path)
                if key in visited_keys:
                    continue
                visited_keys.add(key)
                response = client.get(path)
                assert response.status_code < 400, f"{account}: GET {path}: {response.status_code}"
                if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
                    links = lxml.html.fromstring(response.content).xpath("//a/@href")
                    urls = [urlsplit(urljoin(path, link)) for link in links]
                    pending_paths += [url.path for url in urls if not url.scheme]
            assert len(visited_keys) >= min_page_count, visited_keys

    def check_results_by_criterion(self):
        """The level counts of the stored reviews give the averages that 0.1.0 recorded."""
        task = self.task_paths["released"]
        weights = [criterion["weight"] for criterion in self.staff.get(f"{task}rubric/")["criteria"]]
        rated_count = 0
        for account in self.active_learners:
            result = self.clients[account].get(f"{task}mine/result/")
            if result["ratings"]:
                rated_count += 1
                means = [
                    sum(index * level["count"] for index, level in enumerate(criterion["levels"]))
                    / (len(criterion["levels"]) - 1)
                    / len(result["ratings"])
                    for criterion in result["criteria"]
                ]
                assert 1 + 4 * fmean(means, weights) == pytest.approx(result["average"], abs=0.006)
        assert rated_count >= 5 and len(weights) > 1

    def check_lms_link(self):
        """The signing key, the sent scores and the instructor's LMS identity are kept."""
        assert create_http_client().get(reverse("lti-keys")).json() == self.manifest["lti_key_set"]
        course_id, client = self.manifest["course_id"], create_http_client()
        with MockLms(tool_url="http://127.0.0.1:8000") as lms:
            Platform.objects.update(**lms.platform_fields)
            lms.enrol_user("instructor", INSTRUCTOR_ROLES)
            form = fetch_launch_form(lms, client, "instructor")
            response = client.get(create_http_client().post(reverse("lti-launch"), form).url)
        assert response.url == reverse("course", args=[course_id])
        page = client.get(reverse("lms-marks", args=[course_id, self.manifest["task_ids"]["released"]]))
        rows = [row.text_content().lower() for row in lxml.html.fromstring(page.content).xpath("//tbody/tr")]
        assert sum("sent" in row for row in rows) == 7, rows

    def run_queued_jobs(self):
        staff = self.staff
        second_course = f"courses/{self.manifest['course_id'] + 1}/"
        jobs = [
            job
            for course in (self.course_path, second_course)
            for job in staff.get_results(f"{course}jobs/?status=queued")
        ]
        assert {job["kind"] for job in jobs} >= {"import", "mark", "propose", "repair"}
        factories.run_jobs()
        assert {staff.get(f"jobs/{job['id']}/")["status"] for job in jobs} == {"done"}

        (imported_task,) = staff.get_results(f"{second_course}tasks/")
        assert len(staff.get_results(f"tasks/{imported_task['id']}/reviews/")) == 8 * 3 - 3
        assert len(staff.get_results(f"{self.task_paths['draft']}allocation/seats/")) == 8
        reviews_path = f"{self.task_paths['in_review']}reviews/"
        (declined,) = staff.get_results(f"{reviews_path}?status=declined")
        recorded_ids = {row["id"] for row in self.get_recorded_body("instructor", reviews_path)["results"]}
        added = [row for row in staff.get_results(reviews_path) if row["id"] not in recorded_ids]
        assert declined["author"] in [row["author"] for row in added]

    def get_recorded_body(self, account, path):
        (body,) = [row["body"] for row in self.records if (row["account"], row["path"]) == (account, path)]
        return body

    def finish_task_in_review(self, clock):
        """Submit the stored drafts and all other open reviews, and let the last extension pass."""
        task, draft_comments = self.task_paths["in_review"], []
        for account in self.active_learners:
            client = self.clients[account]
            for row in client.get_results(f"{task}mine/reviews/"):
                if row["is_to_do"] or row["has_draft"]:
                    review = client.get(f"mine/reviews/{row['token']}/")
                    draft = review["draft"] or {"levels": [3, 2], "comment": ""}
                    draft_comments += filter(None, [draft["comment"]])
                    levels = [level or 1 for level in draft["levels"]]
                    client.put(f"mine/reviews/{row['token']}/", levels=levels, comment=draft["comment"])
        assert len(draft_comments) == 3
        for days, expected_state in (8, "reviewing"), (2, "closed"):
            clock.shift(timedelta(days=days))
            process_task_deadlines()
            factories.run_jobs()
            assert self.staff.get(task)["state"] == expected_state
        self.draft_comments = draft_comments

    def release_pending_marks(self):
        keys = "released", "unreleased", "in_review"
        marksheet_ids = [self.staff.get(f"{self.task_paths[key]}marksheet/")["id"] for key in keys]
        assert self.staff.post(f"{self.course_path}releases/", marksheets=marksheet_ids)["number"] == 3
        self.compare_released_responses(NUMBERED_RELEASE_PATH)

        shown_comments = []
        for account in self.active_learners:
            for key in "released", "imported":
                path = f"{self.task_paths[key]}mine/result/"
                expected_points = self.get_recorded_body(account, path)["points"]
                if (account, key) == ("learner04", "released"):
                    # The staff mark of 4.5 out of 5 whose marking job was queued.
                    expected_points = 90
                assert self.clients[account].get(path)["points"] == expected_points, (account, key)
            task = self.task_paths["in_review"]
            result = self.clients[account].get(f"{task}mine/result/")
            query = f"status=submitted&author={self.manifest['member_ids'][account]}"
            scores = [row["score"] for row in self.staff.get_results(f"{task}reviews/?{query}")]
            assert result["status"] == "peers"
            assert result["average"] == pytest.approx(fmean(scores), abs=0.006)
            shown_comments += [comment["text"] for comment in result["comments"]]
        assert set(self.draft_comments) <= set(shown_comments)

    def accept_invitation(self):
        user = User.objects.create(email="invited@example.org", name="Invited")
        client = ApiClient(create_token(user, name="Compatibility test"))
        client.post("invitations/accept/", link=self.manifest["invitation_link"])
        assert self.staff.get(f"members/{self.manifest['member_ids']['invited']}/")["has_joined"]
