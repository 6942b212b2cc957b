// A folding card for each pool or job, with those in trouble first.

import { find, setLevel, setText, showEach } from "../shared/dom.js";

/** @import { Trouble } from "./report.js" */

const isNarrow = () => matchMedia("(width <= 40rem)").matches;

/** @param {Trouble["place"]} place @param {string} subject */
export const idOf = (place, subject) => `${place}-${encodeURIComponent(subject)}`;

/**
 * A card opens when it comes into trouble or, in a wide window, into use. Only the reader folds it.
 * @param {HTMLElement} card @param {boolean} inTrouble @param {boolean} inUse
 */
function openIfNeeded(card, inTrouble, inUse) {
  const shouldOpen = inTrouble
    ? card.dataset.level === "none"
    : inUse && !card.dataset.used && !isNarrow();
  if (shouldOpen) card.toggleAttribute("open", true);
  if (inUse) card.dataset.used = "yes";
}

/**
 * @template Subject
 * @param {"pool" | "job"} place
 * @param {Record<string, Subject>} subjects By their names.
 * @param {Trouble[]} troubles The worst first.
 * @param {(subject: Subject) => {gist: string, inUse: boolean}} sumUp
 * @param {(card: HTMLElement, subject: Subject, name: string) => void} fill
 */
export function showCards(place, subjects, troubles, sumUp, fill) {
  const here = troubles.filter(
    (trouble) => trouble.place === place && Object.hasOwn(subjects, trouble.subject),
  );
  const names = new Set([...here.map(({ subject }) => subject), ...Object.keys(subjects)]);
  const section = find(document, `#${place}s`);
  section.hidden = names.size === 0;

  showEach(
    find(section, "div"),
    place,
    [...names],
    (name) => name,
    (card, name) => {
      const worst = here.find(({ subject }) => subject === name);
      const { gist, inUse } = sumUp(subjects[name]);
      card.id = idOf(place, name);
      card.dataset.level ??= "none";
      openIfNeeded(card, worst !== undefined, inUse);
      setLevel(card, worst?.severity ?? "none");
      setText(find(card, "h3"), name);
      setText(find(card, ".tag"), worst?.kind.replaceAll("_", " ") ?? "");
      setText(find(card, ".gist"), gist);

      // There may be hundreds, so a folded one is filled only as it opens.
      const fillIfOpen = () => card.hasAttribute("open") && fill(card, subjects[name], name);
      card.ontoggle = fillIfOpen;
      fillIfOpen();
    },
  );
}
