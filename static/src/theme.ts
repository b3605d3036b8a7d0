// Loaded before the page is drawn, so that a chosen theme never flashes the other one.
const KEY = "studio:theme";
const root = document.documentElement;

const chosen = localStorage.getItem(KEY);
if (chosen) root.dataset.theme = chosen;

document.addEventListener("click", (event) => {
  if (!(event.target as Element).closest("#theme-button")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) {
    delete root.dataset.theme;
    localStorage.removeItem(KEY);
  } else {
    localStorage.setItem(KEY, root.dataset.theme);
  }
});
