// Light or dark: the system's choice, until the user makes another.

const THEME_KEY = "berth-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {HTMLElement} button */
export function setUpThemeButton(button) {
  const system = () => (systemIsDark.matches ? "dark" : "light");
  const other = () => (document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  function show() {
    document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? system();
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.ariaLabel = `${button.textContent} theme`;
  }
  button.addEventListener("click", () => {
    if (other() === system()) localStorage.removeItem(THEME_KEY);
    else localStorage.setItem(THEME_KEY, other());
    show();
  });
  systemIsDark.addEventListener("change", show);
  show();
}
