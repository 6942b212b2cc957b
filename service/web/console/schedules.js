// When a job runs by itself, and how that last went.

import { byId, find, setLevel, setText, showEach, showFacts } from "../shared/dom.js";
import { moment, STATES } from "./words.js";

/** @import { Job, Schedule } from "./types.js" */

/** @param {Schedule} schedule */
const wentWrong = ({ last_state }) => last_state === "failed" || last_state === "interrupted";

/** The gist, on a job's card in the list. @param {HTMLElement} card @param {Job} job */
export function sumUpSchedules(card, { schedules }) {
  const [next] = schedules.flatMap((one) => one.next ?? []).sort();
  setText(find(card, ".due"), next ? `Next run ${moment(next)}` : "");
  setText(find(card, ".tag"), schedules.some(wentWrong) ? "Last scheduled run failed" : "");
}

/** @param {Schedule} schedule */
function factsOf({ next, last_due, last_state, last_skipped }) {
  const outcome = last_state ? `: ${STATES[last_state].word.toLowerCase()}` : "";
  return {
    ...(next && { "Next run": moment(next) }),
    "Last run": last_due ? moment(last_due) + outcome : "None yet",
    ...(last_skipped && { "Last skipped, as a run was unfinished": moment(last_skipped) }),
  };
}

/** @param {Schedule[]} schedules */
export function showSchedules(schedules) {
  byId("schedules").hidden = schedules.length === 0;
  showEach(
    byId("schedule-list"),
    "schedule",
    [...schedules.entries()],
    ([place]) => place,
    (view, [, schedule]) => {
      setText(find(view, "code"), schedule.cron);
      showFacts(view, factsOf(schedule));
      setLevel(find(view, '[data-key="Last run"]'), wentWrong(schedule) ? "critical" : undefined);
    },
  );
}
