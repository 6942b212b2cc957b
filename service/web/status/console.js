/** @import { Report } from "./report.js" */

/** @param {string} host */
const isLoopback = (host) => /^(localhost$|127\.|\[::1\]$)/.test(host);

/**
 * Points a link at the console, or hides its paragraph if this reader could reach no api listener.
 * @param {HTMLElement} link @param {Report["listeners"]} listeners @param {string} fragment
 */
export function linkToConsole(link, listeners, fragment) {
  const here = location.hostname;
  const [url] = listeners.flatMap(({ protocol, address, tls }) => {
    const [, host, port] = /^(.*):(\d+)/.exec(address) ?? [];
    if (protocol !== "api" || (isLoopback(host) && !isLoopback(here))) return [];
    const isWildcard = host === "0.0.0.0" || host === "[::]";
    return `${tls ? "https" : "http"}://${isWildcard ? here : host}:${port}/${fragment}`;
  });
  link.parentElement?.toggleAttribute("hidden", url === undefined);
  if (url) link.setAttribute("href", url);
}
