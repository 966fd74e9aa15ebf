import pytest
from playwright.sync_api import expect

from assessment.models import Answer
from assessment.selectors.rubrics import RubricCriterion, RubricLevel, get_star_levels
from assessment.views.learner.draft_storage import get_draft_storage
from tests.browser.checks import PHONE_VIEWPORT, check_page
from tests.support.factories import add_rubric, make_assigned_review
from tests.support.pages import build_url

pytestmark = pytest.mark.django_db(transaction=True)

LEVELS = tuple(
    RubricLevel(label, f"The claim is {label.lower()}, and so is the evidence for it.")
    for label in ("Beginning", "Developing", "Proficient", "Exemplary")
)
CRITERIA = [
    RubricCriterion("Argument", LEVELS, min_comment_length=12, description="Is there one clear claim?"),
    RubricCriterion("Style", get_star_levels()),
    RubricCriterion("What surprised you?", ()),
]
# The entries that the form of release 0.1.0 stored.
STORE_OLD_DRAFT_SCRIPT = """async ([name, key]) => {
  const moduleUrl = new URL("draft-storage.js", document.querySelector("[src*=autosave]").src);
  const { openDraftStorage } = await import(moduleUrl);
  const entries = [["level-0", "3"], ["comment", "From the old form"]];
  await (await openDraftStorage(name, key)).write({ over: '[["comment",""]]', entries });
}"""


def test_reviewing_by_criterion_on_a_phone(open_page_as, course, learners):
    text = "# On tides\n\n" + "The Moon pulls harder on the near side of the Earth.\n\n" * 30
    review = make_assigned_review(course, *learners[:2], text, reviewer_instructions="Be **specific**.")
    add_rubric(review.task, CRITERIA)
    page, storage = (
        open_page_as(review.rater, PHONE_VIEWPORT),
        get_draft_storage(review.rater, "review", review.token),
    )
    page.goto(build_url("my-task", review.task_id))
    page.evaluate(STORE_OLD_DRAFT_SCRIPT, [storage.name, storage.key])
    page.goto(build_url("review", review.token))
    submit_button = page.get_by_role("button", name="Submit review")
    expect(submit_button).to_be_hidden()
    page.get_by_role("button", name="Review", exact=True).click()
    expect(page.get_by_text("On tides")).to_be_hidden()
    expect(submit_button).to_be_in_viewport()

    page.get_by_role("button", name="Restore it").click()
    expect(page.get_by_label("Overall comment")).to_have_value("From the old form")
    expect(page.locator(".selected-description")).to_contain_text("proficient")
    page.get_by_role("radio", name="+1 Good").check()
    page.get_by_label("Comment on Argument").fill("論点が  ok")
    expect(page.get_by_text("9 / 12")).to_be_visible()
    expect(page.get_by_text("Draft saved")).to_be_visible()
    check_page(page)
    page.get_by_label("Comment on Argument").fill("論点が明確 ok")
    submit_button.click()
    expect(page.get_by_role("heading", name="Your review is submitted")).to_be_visible()
    assert list(Answer.objects.values_list("level", "comment")) == [(3, "論点が明確 ok"), (4, ""), (None, "")]
    check_page(page)
