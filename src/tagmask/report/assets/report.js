const views = document.querySelectorAll(".switch button");
for (const button of views) {
  button.addEventListener("click", () => {
    document.body.dataset.view = button.value;
    for (const other of views) other.setAttribute("aria-pressed", other === button);
  });
}
document.querySelector("select").addEventListener("change", ({ target }) => {
  for (const card of document.querySelectorAll("figure")) {
    card.hidden = target.value !== "" && !card.dataset.classes.split(" ").includes(target.value);
  }
});
