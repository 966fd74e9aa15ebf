// Saves the input of each form with data-storage-name: to localStorage on every change, and also to the
// server if the form has data-autosave-url. Without JavaScript the form is submitted as a plain form.
import { openDraftStorage } from "./draft-storage.js";

const SAVE_DELAY_MS = 1500;
const RETRY_DELAY_MS = 5000;
const REQUEST_TIMEOUT_MS = 15000;
const SUBMIT_CHECK_TIMEOUT_MS = 2000;
const RETRIED_STATES = ["offline", "signed-out", "other-account"];
const BLOCKING_STATES = [...RETRIED_STATES, "not-found", "conflict", "warning"];

// A criterion's inputs are named by index, which a change of the rubric can shift, so they are stored by its id.
const getDraftKey = (field) => field.dataset.draftKey ?? field.name;
const isTextKey = (key) => key === "text" || key.startsWith("comment");
const serializeEntries = (entries) => JSON.stringify(entries.map(([name, value]) => [name, value.trim()]));
const sendRequest = (url, options) => fetch(url, { ...options, redirect: "manual", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
// The only redirect is to the sign-in page.
const getFailureState = (response) => (response.type === "opaqueredirect" ? "signed-out" : response.status === 404 ? "not-found" : "offline");

async function initializeAutosave(form) {
  const { storageName, encryptionKey, pageUrl, autosaveUrl, checkUrl } = form.dataset;
  const storage = await openDraftStorage(storageName, encryptionKey);
  const fields = [...form.querySelectorAll("textarea, input[type=radio]")];
  const getEntries = () => fields.filter((field) => field.type !== "radio" || field.checked).map((field) => [getDraftKey(field), field.value]);
  const getSnapshot = () => serializeEntries(getEntries());
  const setFields = (values = {}) => Object.entries(values).forEach(([name, value]) => (form.elements[name].value = value));

  // The values that the server has stored. Null if the page shows a rejected submission.
  let serverSnapshot = "dirty" in form.dataset ? null : getSnapshot();
  let isStoredLocally = false;
  let isSubmitting = false;
  let saveTimer;
  let requestQueue = Promise.resolve();

  function showStatus(state, message) {
    for (const element of form.querySelectorAll("[data-state]")) {
      element.hidden = element.dataset.state !== state;
      if (message && !element.hidden) element.textContent = message;
    }
  }

  // The stored key `over` is the server snapshot that the draft is based on.
  async function saveLocally() {
    isStoredLocally = getSnapshot() === serverSnapshot ? await storage.clear() : await storage.write({ over: serverSnapshot, entries: getEntries() });
  }

  // Signing in again rotates the CSRF token, so read the current one from a new copy of the page.
  async function refreshCsrfToken() {
    const response = await sendRequest(pageUrl);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const getValue = (name) => page.querySelector(`[name=${name}]`)?.value;
    if (getValue("form_account") && getValue("form_account") !== form.elements.form_account.value) return { state: "other-account" };
    if (!response.ok) return { state: getFailureState(response) };
    setFields({ csrfmiddlewaretoken: getValue("csrfmiddlewaretoken") });
    return { state: "ready" };
  }

  // Posts the fields except files. The result has a `state`, and may have `fields` to set in the form.
  async function postFields(url) {
    const sendPost = () => {
      const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => !(value instanceof File)));
      // With this Accept header, the server reports a failure as a status code instead of a page.
      return sendRequest(url, { method: "POST", headers: { Accept: "application/json" }, body });
    };
    let response = await sendPost();
    if (response.status === 403) {
      const refreshResult = await refreshCsrfToken();
      if (refreshResult.state !== "ready") return refreshResult;
      response = await sendPost();
    }
    if (!response.ok && response.status !== 409) return { state: getFailureState(response) };
    const result = await response.json();
    setFields(result.fields);
    return { state: "ready", ...result };
  }

  async function postDraft() {
    const postedSnapshot = getSnapshot();
    const result = await postFields(autosaveUrl);
    showConflict(result);
    if (result.state !== "ready") return result;
    serverSnapshot = postedSnapshot;
    await saveLocally();
    return { state: getSnapshot() === postedSnapshot ? "saved" : "saving" };
  }

  // The form keeps its stale version until the user chooses to overwrite the newer draft.
  function showConflict({ state, html, newerFields }) {
    const panel = form.querySelector("[data-conflict]");
    panel.hidden = state !== "conflict";
    if (panel.hidden) return;
    panel.querySelector("[data-conflict-text]").innerHTML = html;
    if (isSubmitting) panel.scrollIntoView({ block: "center" });
    panel.querySelector("button").onclick = () => {
      setFields(newerFields);
      syncWithServer();
    };
  }

  // Requests are queued, so that an older draft never overwrites a newer one.
  // Resolves to whether the form may be submitted.
  function syncWithServer() {
    clearTimeout(saveTimer);
    saveTimer = null;
    return (requestQueue = requestQueue.then(async () => {
      const request = autosaveUrl ? postDraft() : checkUrl ? postFields(checkUrl) : refreshCsrfToken();
      const { state, message } = await request.catch(() => ({ state: "offline" }));
      const canSubmit = !BLOCKING_STATES.includes(state);
      if (!isSubmitting || !canSubmit) showStatus(state, message);
      if (RETRIED_STATES.includes(state)) scheduleSave(RETRY_DELAY_MS);
      return canSubmit;
    }));
  }

  function scheduleSave(delayMs) {
    if (autosaveUrl) saveTimer ??= setTimeout(syncWithServer, delayMs);
  }

  async function handleInput() {
    isSubmitting = false;
    if (autosaveUrl && !form.querySelector(".autosave-error:not([hidden])")) showStatus("saving");
    scheduleSave(SAVE_DELAY_MS);
    await saveLocally();
    if (!autosaveUrl) showStatus(isStoredLocally ? "stored-locally" : null);
  }

  function restoreEntries(entries) {
    const orphanedComments = [];
    for (const [key, value] of entries) {
      // Release 0.1.0 stored every input under its name.
      const field = fields.find((field) => getDraftKey(field) === key || field.name === key);
      if (field) form.elements[field.name].value = value;
      else if (isTextKey(key) && value.trim()) orphanedComments.push(value);
    }
    // Their criterion was removed, so they join the overall comment.
    if (orphanedComments.length) form.elements.comment.value = [...orphanedComments, form.elements.comment.value].join("\n\n").trim();
    form.dispatchEvent(new Event("input"));
    handleInput().then(() => showStatus("restored"));
  }

  const localDraft = await storage.read();
  if (localDraft && serializeEntries(localDraft.entries) !== getSnapshot()) {
    form.closest("details")?.setAttribute("open", "");
    // If the server's values changed after the local draft was written, either may be newer: ask the user.
    if (serverSnapshot !== null && localDraft.over === serverSnapshot) restoreEntries(localDraft.entries);
    else {
      const restorePrompt = form.querySelector("[data-restore-prompt]");
      restorePrompt.hidden = false;
      restorePrompt.querySelector("button").addEventListener("click", () => {
        restorePrompt.hidden = true;
        restoreEntries(localDraft.entries);
      });
    }
  } else if (!localDraft || serverSnapshot !== null) await saveLocally();

  for (const field of fields) field.addEventListener("input", handleInput);

  // A submission while offline or signed out would navigate away from the text, so check for both first.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    isSubmitting = true;
    showStatus("sending");
    // Submit anyway after the timeout, so that a slow check cannot cause a missed deadline.
    const timeout = new Promise((resolve) => setTimeout(resolve, SUBMIT_CHECK_TIMEOUT_MS, true));
    if (await Promise.race([syncWithServer(), timeout])) form.submit();
    else isSubmitting = false;
  });

  const flushScheduledSave = () => saveTimer && syncWithServer();
  addEventListener("online", flushScheduledSave);
  document.addEventListener("visibilitychange", flushScheduledSave);
  addEventListener("beforeunload", (event) => {
    if (!isSubmitting && !isStoredLocally && getSnapshot() !== serverSnapshot) event.preventDefault();
  });
  form.dataset.ready = "";
}

document.querySelectorAll("form[data-storage-name]").forEach(initializeAutosave);

// When a form is no longer available, show its local draft so that the user can copy it.
for (const panel of document.querySelectorAll("[data-unsent-text]")) {
  const storage = await openDraftStorage(panel.dataset.storageName, panel.dataset.encryptionKey);
  const entries = (await storage.read())?.entries ?? [];
  const field = panel.querySelector("textarea");
  const text = entries.filter(([key]) => isTextKey(key)).map(([, value]) => value.trim()).filter(Boolean).join("\n\n");
  if (entries.length && text === field.value.trim()) await storage.clear();
  else if (text) [field.value, panel.hidden] = [text, false];
}

// Reject an oversized file before it is uploaded.
for (const input of document.querySelectorAll("input[data-max-bytes]")) {
  input.addEventListener("change", () => {
    input.setCustomValidity(input.files[0]?.size > input.dataset.maxBytes ? input.dataset.sizeError : "");
    input.reportValidity();
  });
}
