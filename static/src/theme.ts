// Loaded before the page is drawn, so that a chosen theme never flashes the other one.
import { THEME_KEY } from "./storage";

const root = document.documentElement;

function showChosen(): void {
  const chosen = localStorage.getItem(THEME_KEY);
  if (chosen) root.dataset.theme = chosen;
  else delete root.dataset.theme;
}

showChosen();
addEventListener("storage", showChosen);

document.addEventListener("click", (event) => {
  if (!(event.target as Element).closest("#theme-button")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, next);
  showChosen();
});
