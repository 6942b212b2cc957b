// A job's form, which starts stored runs.

import { find, fromTemplate, setText } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { ask, Problem } from "./api.js";
import { addPicker, Field } from "./field.js";

/** @import { Job, Run } from "./types.js" */

/** randomUUID() is missing from a page that came without TLS. */
const randomText = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {Job} job */
const shapeOf = ({ params, stdin, max_input_bytes }) =>
  JSON.stringify([params, stdin, max_input_bytes]);

export class Form {
  /** Whether it holds something that has not been run. */
  isEdited = false;

  /** The id of the run that it started, or was filled from. */
  #runId = "";

  /** It lasts until an edit or a run, so that trying again after a lost answer runs nothing twice. */
  #idempotencyKey = randomText();

  /** @type {AbortController | undefined} */
  #sending;

  /** @param {Job} job @param {(run: Run) => void} onStart */
  constructor(job, onStart) {
    this.job = job;
    this.onStart = onStart;
    this.view = fromTemplate("form");
    this.fields = Object.entries(job.params)
      .sort(([, a], [, b]) => Number(b.required) - Number(a.required))
      .map(([name, param]) => new Field(name, param));
    find(this.view, ".fields").append(...this.fields.map(({ view }) => view));

    const input = find(this.view, ".input");
    input.hidden = job.stdin === false;
    find(this.view, ".no-fields").hidden = job.stdin !== false || this.fields.length > 0;
    input.toggleAttribute("open", job.stdin === true || this.fields.length === 0);
    this.text = /** @type {HTMLTextAreaElement} */ (find(input, "textarea"));
    this.picker = Object.assign(document.createElement("input"), {
      type: "file",
      ariaLabel: "Input from a file",
    });
    addPicker(find(input, ".controls"), this.picker);

    this.view.oninput = () => {
      this.isEdited = true;
      this.#idempotencyKey = randomText();
      this.text.disabled = this.picker.value !== "";
    };
    this.view.onsubmit = (event) => {
      event.preventDefault();
      if (!this.#sending) this.#submit();
    };
    // The first click of a double click has often started its run before the second comes.
    find(this.view, "[type=submit]").onclick = ({ detail }) => detail < 2;
    find(this.view, ".sending button").onclick = () => this.#sending?.abort();
  }

  /** @param {Job} job */
  suits(job) {
    return shapeOf(job) === shapeOf(this.job);
  }

  /** @param {Form} old */
  takeOver(old) {
    this.isEdited = old.isEdited;
    this.text.value = old.text.value;
    for (const { name, values, param } of old.fields) {
      if (param.type !== "file" && values.length > 0) this.#field(name)?.set(values.map(String));
    }
  }

  /** @param {Run} run */
  fillFrom({ id, params }) {
    if (id === this.#runId && !this.isEdited) return;
    const values = new Map(Object.entries(params ?? {}));
    for (const field of this.fields) field.set(values.get(field.name) ?? field.param.default);
    this.#markUnedited(id);
  }

  /** @param {string | undefined} name */
  #field(name) {
    return this.fields.find((field) => field.name === name);
  }

  /** @param {string} runId */
  #markUnedited(runId) {
    this.#runId = runId;
    this.isEdited = false;
    this.#idempotencyKey = randomText();
  }

  /** Params go in the body, unless that is the script's input. */
  #request() {
    const pairs = this.fields.flatMap(({ name, values }) =>
      values.map((value) => ({ name, value })),
    );
    const path = `jobs/${encodeURIComponent(this.job.name)}`;
    if (this.job.stdin === false) {
      const body = new FormData();
      for (const { name, value } of pairs) body.append(name, value);
      const size = pairs.reduce((sum, { value }) => sum + new Blob([value]).size, 0);
      return { path, body: pairs.length > 0 ? body : undefined, size };
    }
    const query = new URLSearchParams(pairs.map(({ name, value }) => [name, String(value)]));
    const body = this.picker.files?.[0] ?? new Blob([this.text.value], { type: "text/plain" });
    return { path: `${path}?${query}`, body, size: body.size };
  }

  /** @param {string} text */
  #showMistake(text) {
    setText(find(this.view, ".of-form"), text);
  }

  /** @param {{loaded: number, total: number}} progress */
  #showProgress({ loaded, total }) {
    Object.assign(find(this.view, "progress"), { max: total || 1, value: loaded });
    const text = loaded < total ? `Sent ${bytes(loaded)} of ${bytes(total)}` : "Starting";
    setText(find(this.view, ".sending span"), text);
  }

  async #submit() {
    this.#showMistake("");
    const [wrong] = this.fields.filter((field) => !field.check());
    if (wrong) return wrong.controls[0].focus();

    const { path, body, size } = this.#request();
    if (size > this.job.max_input_bytes) {
      return this.#showMistake(
        `This is ${bytes(size)}, and the job takes at most ${bytes(this.job.max_input_bytes)}. ` +
          "Whoever looks after the server can raise its max_input_bytes.",
      );
    }

    const { signal } = (this.#sending = new AbortController());
    this.#showProgress({ loaded: 0, total: size });
    find(this.view, ".sending").hidden = false;
    try {
      const headers = { Prefer: "respond-async", "Idempotency-Key": this.#idempotencyKey };
      const run = await ask("POST", path, {
        signal,
        headers,
        body,
        onUpload: (event) => this.#showProgress(event),
      });
      this.#markUnedited(run.id);
      this.onStart(run);
    } catch (error) {
      if (error instanceof Problem) this.#showProblem(error);
      else if (!signal.aborted) throw error;
    } finally {
      this.#sending = undefined;
      find(this.view, ".sending").hidden = true;
    }
  }

  /** @param {Problem} problem */
  #showProblem({ status, message, param, isTemporary }) {
    const field = this.#field(param);
    if (field) {
      field.showMistake(message);
      field.controls[0].focus();
    } else if (status === 401) {
      this.#showMistake("Nothing was run, since you had to sign in. Press Run again.");
    } else {
      // A browser will not send a file that has changed since it was chosen, and does not say why.
      const hasFile = [...this.view.querySelectorAll("input")].some(({ files }) => files?.length);
      const hint = status === 0 && hasFile ? " If you have edited a file, choose it again." : "";
      this.#showMistake(message + hint + (isTemporary ? " Press Run to try again." : ""));
    }
  }
}
