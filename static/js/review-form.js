// The review form's level descriptions, comment counters and phone tabs. The form also works without them.

// The rule of `compute_comment_length` in assessment/selectors/answers.py.
function computeCommentLength(text, doubleLengthPattern) {
  const normalized = text.normalize("NFC").trim().replace(/\s+/g, " ");
  return [...normalized].length + (normalized.match(doubleLengthPattern)?.length ?? 0);
}

function updateCriterion(fieldset, doubleLengthPattern) {
  const description = fieldset.querySelector("[data-selected-description]");
  if (description) description.textContent = fieldset.querySelector(":checked")?.parentElement.title ?? "";

  const counter = fieldset.querySelector("[data-min-length]");
  if (!counter) return;
  const field = fieldset.querySelector("textarea");
  const length = computeCommentLength(field.value, doubleLengthPattern);
  const isLongEnough = length >= Number(counter.dataset.minLength);
  counter.textContent = `${length} / ${counter.dataset.minLength}`;
  counter.classList.toggle("success", isLongEnough);
  field.setCustomValidity(isLongEnough ? "" : counter.previousElementSibling.textContent);
}

for (const form of document.querySelectorAll(".review-form")) {
  const pattern = new RegExp(form.dataset.doubleLengthPattern, "gu");
  const updateCriteria = () => form.querySelectorAll(".criterion").forEach((fieldset) => updateCriterion(fieldset, pattern));
  form.addEventListener("input", updateCriteria);
  updateCriteria();
}

// CSS shows the tabs, and hides the other pane, only on a narrow screen.
for (const layout of document.querySelectorAll(".review-layout")) {
  const buttons = layout.querySelectorAll("[data-tab]");
  const scrollPositions = {};

  function selectTab(name) {
    layout.dataset.activeTab = name;
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.tab === name);
  }

  for (const button of buttons) {
    button.addEventListener("click", () => {
      scrollPositions[layout.dataset.activeTab] = scrollY;
      const layoutTop = layout.getBoundingClientRect().top + scrollY;
      const top = scrollPositions[button.dataset.tab] ?? Math.min(scrollY, layoutTop);
      selectTab(button.dataset.tab);
      scrollTo({ top, behavior: "instant" });
    });
  }
  const isReviewLinked = () => location.hash === "#your-review";
  addEventListener("hashchange", () => isReviewLinked() && selectTab("review"));
  selectTab(isReviewLinked() ? "review" : layout.dataset.initialTab);
}
