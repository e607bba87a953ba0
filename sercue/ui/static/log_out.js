import { el } from "./elements.js";

export default function mount({ element }) {
  element.append(
    el("p", { class: "row" }, el("a", { class: "button", href: `${gradio_config.root}/logout` }, "Log out")),
  );
}
