// Keeps a part of the page up to date, through outages, and says when it cannot.

import { byId, setText } from "../shared/dom.js";
import { Problem } from "./api.js";

const RETRY_MS = 2000;

/** @param {string} text */
export const showNotice = (text) => setText(byId("notice"), text);

/** A tab that nobody looks at asks less often, and catches up when it is shown. @param {number} ms */
function pause(ms) {
  return new Promise((resolve) => {
    const end = () => {
      document.removeEventListener("visibilitychange", end);
      resolve(undefined);
    };
    document.addEventListener("visibilitychange", end);
    setTimeout(end, document.hidden ? 10 * ms : ms);
  });
}

/**
 * Calls `step` until it returns no delay, or the reader leaves the page.
 * @param {AbortSignal} signal @param {() => Promise<number | void>} step Gives the delay in ms.
 * @returns {Promise<boolean>} Whether it came to its end.
 */
export async function poll(signal, step) {
  for (let hasFailed = false; !signal.aborted;) {
    let delay = RETRY_MS;
    try {
      const next = await step();
      if (hasFailed) showNotice("");
      hasFailed = false;
      if (next === undefined) return !signal.aborted;
      delay = next;
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof Problem)) throw error;
      hasFailed = true;
      showNotice(error.message + (error.isTemporary ? " This page keeps trying." : ""));
      if (!error.isTemporary) break;
    }
    await pause(delay);
  }
  return false;
}
