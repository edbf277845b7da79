// "Add a step" in admin's plan form.
document.addEventListener("click", ({ target }) => {
  if (!target.matches("#steps button")) return;
  const steps = target.closest("#steps");
  const total = steps.querySelector(`[name="${steps.dataset.prefix}-TOTAL_FORMS"]`);
  const template = steps.querySelector("template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", total.value));
  total.value = Number(total.value) + 1;
  template.previousElementSibling.querySelector("input[type=text]").focus();
});
