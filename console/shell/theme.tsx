import { Store, useStore } from "../data/store.js";
import { Button } from "../ui/button.js";

const KEY = "toolnexus-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

const theme = new Store("");

function apply() {
  theme.set(localStorage.getItem(KEY) ?? systemTheme());
  document.documentElement.dataset.theme = theme.value;
}
apply();
system.addEventListener("change", apply);

/** Switches between light and dark. To choose what the system has is to follow the system again. */
export function ThemeButton() {
  const other = useStore(theme) === "dark" ? "light" : "dark";
  function choose() {
    if (other === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    apply();
  }
  return (
    <Button
      variant="quiet"
      icon={other === "dark" ? "moon" : "sun"}
      label={`Use the ${other} theme`}
      onClick={choose}
    />
  );
}
