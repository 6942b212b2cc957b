// The controls for one param.

import { find, fromTemplate, setText } from "../shared/dom.js";

/** @import { Param, Value } from "./types.js" */

/** @typedef {HTMLInputElement | HTMLSelectElement} Control */

const INPUT_TYPES = {
  text: "text",
  name: "text",
  integer: "number",
  number: "number",
  date: "date",
  flag: "checkbox",
  file: "file",
};

let lastId = 0;

/** @param {string} type */
const inputOf = (type) => Object.assign(document.createElement("input"), { type });

/** A file picker has no way of its own to be emptied. @param {HTMLElement} parent @param {HTMLInputElement} picker */
export function addPicker(parent, picker) {
  const remove = Object.assign(document.createElement("button"), {
    type: "button",
    textContent: "Remove",
    hidden: true,
  });
  picker.addEventListener("input", () => (remove.hidden = picker.value === ""));
  remove.onclick = () => {
    picker.value = "";
    picker.dispatchEvent(new Event("input", { bubbles: true }));
    picker.focus();
  };
  parent.classList.add("picker");
  parent.replaceChildren(picker, remove);
}

export class Field {
  #id = `field-${++lastId}`;

  /** @param {string} name @param {Param} param */
  constructor(name, param) {
    this.name = name;
    this.param = param;
    this.view = fromTemplate("field");
    this.box = find(this.view, ".controls");
    this.view.dataset.param = name;
    this.view.dataset.type = param.type;
    this.view.ariaLabel = name;
    setText(find(this.view, ".name"), name.replaceAll("_", " "));
    const isOptional = !param.required && param.default === undefined && param.type !== "flag";
    setText(find(this.view, ".need"), isOptional ? "optional" : "");
    find(this.view, "label").setAttribute("for", this.#id);
    for (const part of ["about", "mistake"]) find(this.view, `.${part}`).id = `${this.#id}-${part}`;
    this.#showHelp("");
    if (param.type === "file") {
      addPicker(
        this.box,
        this.#withAria(Object.assign(inputOf("file"), { id: this.#id, multiple: param.list })),
      );
    } else {
      this.set(param.default);
    }
    this.box.addEventListener("input", () => this.#edited());
  }

  /** @returns {Control[]} */
  get controls() {
    return [.../** @type {NodeListOf<Control>} */ (this.box.querySelectorAll("input, select"))];
  }

  /** What to send. With nothing, the server applies the default. @returns {(string | File)[]} */
  get values() {
    return this.controls.flatMap(
      /** @returns {(string | File)[]} */ (control) => {
        if (control instanceof HTMLInputElement && control.files) return [...control.files];
        if (control instanceof HTMLInputElement && control.type === "checkbox") {
          if (control.checked) return [control.value];
          const mustSay = this.param.required || this.param.default === true;
          return this.param.type === "flag" && mustSay ? ["false"] : [];
        }
        return control.value === "" ? [] : [control.value];
      },
    );
  }

  /** A page cannot choose a file, so it names the one that was used. @param {Value | Value[] | null | undefined} value */
  set(value) {
    const { type, choices, list } = this.param;
    const values = [value ?? []].flat().map(String);
    if (type === "file")
      return this.#showHelp(values.length > 0 ? `that run had ${values.join(", ")}` : "");

    if (type === "flag") this.box.replaceChildren(this.#checkbox("true", values));
    else if (choices && list)
      this.box.replaceChildren(...choices.map((one) => this.#choice(String(one), values)));
    else if (choices) this.box.replaceChildren(this.#select(choices.map(String), values[0]));
    else
      this.box.replaceChildren(
        ...(list ? [...values, ""] : [values[0] ?? ""]).map((one) => this.#input(one)),
      );

    // The label of a group of checkboxes must not tick the first.
    if (!(choices && list)) this.controls[0].id = this.#id;
  }

  /** Shows what the browser can tell is wrong, and returns whether nothing is. */
  check() {
    const isMissing = this.param.required && this.values.length === 0;
    const missing = this.param.type === "file" ? "Choose a file." : "This is needed.";
    const wrong = this.controls.find((control) => !control.validity.valid);
    this.showMistake(wrong?.validationMessage ?? (isMissing ? missing : ""));
    return !wrong && !isMissing;
  }

  /** @param {string} text */
  showMistake(text) {
    setText(find(this.view, ".mistake"), text);
    for (const control of this.controls) control.ariaInvalid = text ? "true" : null;
  }

  /** @param {string} note */
  #showHelp(note) {
    const { description, min, max } = this.param;
    let limits = "";
    if (min !== undefined) limits = max === undefined ? `at least ${min}` : `${min} to ${max}`;
    else if (max !== undefined) limits = `at most ${max}`;
    setText(find(this.view, ".about"), [description, limits, note].filter(Boolean).join(" · "));
  }

  /** A list always ends with an empty row. */
  #edited() {
    this.showMistake("");
    const { type, list, choices } = this.param;
    const hasRows = list && !choices && type !== "file";
    if (hasRows && this.controls.at(-1)?.value !== "") this.box.append(this.#input(""));
  }

  /** @template {Control} Kind @param {Kind} control */
  #withAria(control) {
    control.setAttribute("aria-describedby", `${this.#id}-mistake ${this.#id}-about`);
    if (this.param.required && !this.param.list) control.ariaRequired = "true";
    return control;
  }

  /** @param {string} value */
  #input(value) {
    const { type, secret, list, min, max } = this.param;
    const input = inputOf(secret ? "password" : INPUT_TYPES[type]);
    if (min !== undefined) input.min = String(min);
    if (max !== undefined) input.max = String(max);
    if (type === "number") input.step = "any";
    if (secret) input.autocomplete = "new-password"; // Or the browser would fill in the key.
    if (list) input.ariaLabel = this.name;
    input.placeholder = list ? "Add a value" : String(this.param.default ?? "");
    input.value = value;
    return this.#withAria(input);
  }

  /** @param {string} value @param {string[]} chosen */
  #checkbox(value, chosen) {
    return this.#withAria(
      Object.assign(inputOf("checkbox"), { value, checked: chosen.includes(value) }),
    );
  }

  /** @param {string} value @param {string[]} chosen */
  #choice(value, chosen) {
    const label = document.createElement("label");
    label.append(this.#checkbox(value, chosen), value);
    return label;
  }

  /** @param {string[]} choices @param {string | undefined} chosen */
  #select(choices, chosen) {
    const select = document.createElement("select");
    if (this.param.default === undefined)
      select.add(new Option(this.param.required ? "Choose one" : "None", ""));
    for (const choice of choices) select.add(new Option(choice, choice, false, choice === chosen));
    return this.#withAria(select);
  }
}
