// One run, from the queue to its results.

import { find, fromTemplate, setLevel, setText, showEntries, showFacts } from "../shared/dom.js";
import { ask, download, Problem, read, runPath } from "./api.js";
import { poll } from "./poll.js";
import { Result, showEnd } from "./result.js";
import { asOnScreen, decodeEnd, ownError } from "./text.js";
import { callerOf, hasEnded, moment, outcomeOf, paramsOf, STATES } from "./words.js";

/** @import { Run } from "./types.js" */

const FILES_PREVIEWED = 10;
const CAUSE_LENGTH = 400;

export class RunView {
  /** The attempt and size of the output that is shown. */
  #shownVersion = "";

  /** @param {HTMLElement} parent @param {Run} run @param {AbortSignal} signal */
  constructor(parent, run, signal) {
    this.run = run;
    this.signal = signal;
    this.path = runPath(run.id);
    this.view = fromTemplate("run");
    this.output = this.#resultOf("Output", `${this.path}/output`);
    this.output.view.hidden = true;
    find(this.view, ".results").append(this.output.view);
    find(this.view, ".stderr").hidden = true;
    find(this.view, ".cancel").onclick = () => this.#act(() => ask("DELETE", this.path));
    parent.append(this.view);
    this.#showState();
    find(this.view, ".outcome").focus();
  }

  /** It asks often at first, since most runs are short. */
  async follow() {
    let delay = 50;
    const hasSeenEnd = await poll(this.signal, async () => {
      if (!hasEnded(this.run)) this.run = await ask("GET", this.path, { signal: this.signal });
      this.#showState();
      await this.#showStreams();
      delay = Math.min(delay * 1.5, 1000);
      return hasEnded(this.run) ? undefined : delay;
    });
    if (hasSeenEnd) await this.#showResults();
  }

  /** @param {() => Promise<unknown>} request */
  async #act(request) {
    setText(find(this.view, ".mistake"), "");
    try {
      await request();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      setText(find(this.view, ".mistake"), error.message);
    }
  }

  /** @param {string} name @param {string} path */
  #resultOf(name, path) {
    return new Result(name, path, () => this.#act(() => download(this.run.id, path)));
  }

  #showState() {
    const { run, view } = this;
    setLevel(view, STATES[run.state].level);
    // A screen reader is told of the end, and not of each second before it.
    find(view, ".outcome").ariaLive = hasEnded(run) ? "polite" : null;
    setText(find(view, ".outcome"), outcomeOf(run));
    document.title = `${STATES[run.state].word} · ${run.job} · tidepool`;
    find(view, ".cancel").hidden = hasEnded(run);
    showFacts(view, {
      "Started by": callerOf(run),
      "Asked at": moment(run.queued_at),
      ...(run.exit_code ? { "Exit code": String(run.exit_code) } : {}),
      ...Object.fromEntries(paramsOf(run)),
    });
    showEntries(
      find(view, ".attempts"),
      run.earlier_attempts.map(({ state, error }, key) => ({
        key,
        label: `${key + 1}. ${STATES[state].word}`,
        text: error?.slice(0, CAUSE_LENGTH) ?? "",
      })),
    );
  }

  async #showStreams() {
    const { run, view, output, signal } = this;
    const { size } = await read(output.path, { limit: 0 }, signal);
    const version = `${run.earlier_attempts.length} ${size}`;
    output.view.hidden = size === 0;
    output.setSize(size);
    if (version !== this.#shownVersion) await output.showText("last", signal);
    this.#shownVersion = version;

    const errors = asOnScreen(
      decodeEnd((await read(output.path, { stream: "stderr" }, signal)).bytes),
    );
    const messages = find(view, ".stderr");
    if (messages.hidden && errors && !hasEnded(run)) messages.toggleAttribute("open", true);
    messages.hidden = errors === "";
    showEnd(find(messages, "pre"), errors);

    // The server's text for a non-zero exit only repeats the code and the script's own words.
    const own = run.state === "failed" ? ownError(errors.trim() ? errors : output.text) : "";
    setText(find(view, ".own-error"), own);
    const isExplained = (own !== "" && run.exit_code) || run.state === "cancelled";
    setText(find(view, ".cause"), isExplained ? "" : (run.error?.slice(0, CAUSE_LENGTH) ?? ""));
  }

  async #showResults() {
    const { output, signal } = this;
    const files = this.run.files.map(({ name, size }) => {
      const file = this.#resultOf(
        name,
        `${this.path}/files/${name.split("/").map(encodeURIComponent).join("/")}`,
      );
      file.setSize(size);
      output.view.before(file.view);
      return file;
    });
    await poll(signal, async () => {
      if (output.size > 0) await output.showImageOrTable(signal);
      for (const file of files.slice(0, FILES_PREVIEWED)) {
        if (!(await file.showImageOrTable(signal))) await file.showText("first", signal);
      }
    });
  }
}
