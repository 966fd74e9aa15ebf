// The server applies every button of the rubric editor and computes what each criterion is worth.
// This script fetches those results without a page load, and warns before unsaved edits are lost.
const editor = document.getElementById("rubric-editor");
let isUnsaved = "unsaved" in editor.dataset;
let isActionPending = false;
let useNativeSubmit = false;
// Incremented by each request, so that the response to an earlier one is ignored.
let requestCount = 0;

// Resolve to the editor as the server renders it after `buttonValue`, or to null on any failure.
async function fetchEditor(buttonValue) {
  const body = new URLSearchParams(new FormData(editor));
  body.set("button", buttonValue);
  try {
    const response = await fetch(editor.action, { method: "POST", body, redirect: "error" });
    return new DOMParser().parseFromString(await response.text(), "text/html").getElementById(editor.id);
  } catch {
    return null;
  }
}

async function applyAction(button) {
  requestCount++;
  // The response replaces the fields, so anything typed meanwhile would be lost.
  isActionPending = editor.inert = true;
  const newEditor = await fetchEditor(button.value);
  isActionPending = editor.inert = false;
  if (newEditor) {
    editor.replaceChildren(...newEditor.childNodes);
    editor.querySelector("[autofocus]")?.focus();
    isUnsaved = true;
  } else {
    // A page load explains the failure, and keeps the input across a sign-in.
    useNativeSubmit = true;
    editor.requestSubmit(button);
    useNativeSubmit = false;
  }
}

async function refreshComputedText() {
  const requestNumber = ++requestCount;
  const newEditor = await fetchEditor("refresh");
  if (requestNumber !== requestCount) return;
  for (const element of newEditor?.querySelectorAll("[data-computed]") ?? []) {
    document.getElementById(element.id).textContent = element.textContent;
  }
}

editor.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (button?.name !== "button" || useNativeSubmit) {
    isUnsaved = false;
    return;
  }
  event.preventDefault();
  if (!isActionPending && button.getAttribute("aria-disabled") !== "true") applyAction(button);
});
editor.addEventListener("input", () => (isUnsaved = true));
editor.addEventListener("change", (event) => {
  if (event.target.type === "number") refreshComputedText();
});
editor.addEventListener("click", (event) => {
  if (event.target.matches("[data-discard]")) isUnsaved = false;
});
addEventListener("beforeunload", (event) => {
  if (isUnsaved) event.preventDefault();
});
