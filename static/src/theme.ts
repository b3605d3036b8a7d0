// Loaded before the page is drawn, so that a chosen theme never flashes the other one.
import { THEME_KEY } from "./storage";

const root = document.documentElement;

const chosen = localStorage.getItem(THEME_KEY);
if (chosen) root.dataset.theme = chosen;

document.addEventListener("click", (event) => {
  if (!(event.target as Element).closest("#theme-button")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) {
    delete root.dataset.theme;
    localStorage.removeItem(THEME_KEY);
  } else {
    localStorage.setItem(THEME_KEY, root.dataset.theme);
  }
});
