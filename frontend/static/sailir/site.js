// What any page may ask for with a data attribute.

import { byId } from "./dom.js";
import { typeset } from "./math.js";

const REFRESH_MILLISECONDS = 1500;

typeset(document);
document.querySelector("[aria-invalid=true]")?.focus();

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  const { set, copy } = target.dataset;
  if (set) for (const [name, value] of new URLSearchParams(set)) target.form.elements[name].value = value;
  if (copy) {
    getSelection().selectAllChildren(byId(copy));
    await navigator.clipboard.writeText(byId(copy).textContent);
    target.textContent = "Copied";
  }
});

// A part that waits for a worker fetches itself again, until it comes back without `data-refresh`.
async function refresh(part) {
  let shown = "";
  while (part.dataset.refresh) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
    const text = await fetch(part.dataset.refresh).then((response) => response.text(), () => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(part.id);
    if (!fresh || fresh.textContent === shown) continue;
    const focused = part.contains(document.activeElement) && document.activeElement.id;
    shown = fresh.textContent;
    typeset(fresh);
    part.replaceWith(fresh);
    part = fresh;
    if (focused) byId(focused)?.focus();
  }
}
document.querySelectorAll("[data-refresh]").forEach(refresh);
