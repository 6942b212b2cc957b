// Line charts that share one cursor, which follows the pointer or the arrow keys.

import { find, fromTemplate, setText } from "../shared/dom.js";

/**
 * @import { Clock } from "../shared/format.js"
 * @import { Column } from "./report.js"
 * @typedef {{time: number} & Record<Column, number | null>} Sample A null leaves a gap.
 * @typedef {{column: Column, label: string, after?: string, style: string}} Series
 * @typedef {{title: string, format: (value: number) => string, series: Series[]}} Design
 */

/** How many samples each key moves the cursor by. @type {Record<string, number | undefined>} */
const STEPS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -30,
  PageDown: 30,
  Home: -Infinity,
  End: Infinity,
};

/** A round number, whose half is round too. @param {number} peak */
function axisTop(peak) {
  if (peak === 0) return 2;
  const power = 10 ** Math.floor(Math.log10(peak));
  return power * ([2, 4, 6, 8].find((step) => step * power >= peak) ?? 10);
}

class Chart {
  /** @param {Design} design */
  constructor(design) {
    this.design = design;
    this.view = fromTemplate("chart");
    this.plot = find(this.view, ".plot");
    this.plot.role = "slider";
    this.plot.ariaLabel = `${design.title}: the moment shown`;
    this.cursor = this.plot.getElementsByClassName("cursor")[0];
    setText(find(this.view, "h4"), design.title);
    this.lines = design.series.map((series) => {
      const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
      const reading = document.createElement("li");
      for (const element of [path, reading]) element.setAttribute("class", series.style);
      this.cursor.before(path);
      find(this.view, ".legend").append(reading);
      return { ...series, path, reading };
    });
  }

  /** @param {Sample[]} samples @param {(time: number) => number} xOf @param {string[]} ends */
  draw(samples, xOf, ends) {
    const values = this.lines.flatMap(({ column }) => samples.map((sample) => sample[column] ?? 0));
    const top = axisTop(Math.max(0, ...values));
    const labels = [this.design.format(top), this.design.format(top / 2), "0", ...ends];
    this.view.querySelectorAll(".frame span").forEach((span, i) => setText(span, labels[i]));

    for (const { column, path } of this.lines) {
      const steps = samples.map(({ time, [column]: value }, i) => {
        if (value === null) return "";
        const corner = `${xOf(time).toFixed(2)} ${(100 - (100 * value) / top).toFixed(2)}`;
        return i === 0 || samples[i - 1][column] === null ? `M${corner}h0` : `L${corner}`;
      });
      path.setAttribute("d", steps.join(""));
    }
  }

  /** @param {Sample} sample @param {string} moment @param {number} x @param {boolean} marked */
  read(sample, moment, x, marked) {
    const readings = this.lines.map(({ column, label, after, reading }) => {
      const value = sample[column];
      const figure = value === null ? "–" : this.design.format(value);
      const text = [label, figure, after].filter(Boolean).join(" ");
      setText(reading, text);
      return text;
    });
    setText(find(this.view, ".moment"), marked ? `at ${moment}` : "");
    this.cursor.setAttribute("d", marked ? `M${x} 0V100` : "");
    this.plot.ariaValueNow = x.toFixed(1);
    this.plot.ariaValueText = `${moment}: ${readings.join(", ")}`;
  }
}

export class Charts {
  /** @type {{samples: Sample[], span: number, clock: Clock} | undefined} */
  #shown;

  /** The time under the cursor. Without one, the legends read the latest. @type {number | undefined} */
  #marked;

  /** @param {HTMLElement} parent @param {Design[]} designs */
  constructor(parent, designs) {
    this.charts = designs.map((design) => new Chart(design));
    for (const { view, plot } of this.charts) {
      parent.append(view);
      plot.onpointermove = plot.onpointerdown = (event) => this.#point(plot, event);
      plot.onkeydown = (event) => this.#press(event);
      plot.onfocus = () => this.#mark(this.#marked ?? this.#shown?.clock.now);
      plot.onblur = () => this.#mark(undefined);
      plot.onpointerleave = () => plot.matches(":focus") || this.#mark(undefined);
    }
  }

  /** @param {Sample[]} samples Oldest first, and at least one. @param {number} span In ms. @param {Clock} clock */
  show(samples, span, clock) {
    this.#shown = { samples, span, clock };
    const ends = [clock.at(clock.now - span), clock.at(clock.now)];
    for (const chart of this.charts) chart.draw(samples, (time) => this.#xOf(time), ends);
    this.#mark(this.#marked);
  }

  /** @param {number} time */
  #xOf(time) {
    return this.#shown ? 100 - (100 * (this.#shown.clock.now - time)) / this.#shown.span : 0;
  }

  /** @param {Sample[]} samples @param {number | undefined} time */
  #nearest(samples, time) {
    if (time === undefined) return samples.length - 1;
    const distances = samples.map((sample) => Math.abs(sample.time - time));
    return distances.indexOf(Math.min(...distances));
  }

  /** @param {number | undefined} time */
  #mark(time) {
    if (!this.#shown) return;
    const { samples, clock } = this.#shown;
    const sample = samples[this.#nearest(samples, time)];
    this.#marked = time === undefined ? undefined : sample.time;
    for (const chart of this.charts) {
      chart.read(sample, clock.at(sample.time), this.#xOf(sample.time), time !== undefined);
    }
  }

  /** @param {HTMLElement} plot @param {PointerEvent} event */
  #point(plot, event) {
    if (!this.#shown) return;
    const { right, width } = plot.getBoundingClientRect();
    this.#mark(this.#shown.clock.now - (this.#shown.span * (right - event.clientX)) / width);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = STEPS[event.key];
    if (step === undefined || event.altKey || !this.#shown) return;
    event.preventDefault();
    const { samples } = this.#shown;
    const index = this.#nearest(samples, this.#marked) + step;
    this.#mark(samples[Math.min(Math.max(index, 0), samples.length - 1)].time);
  }
}
