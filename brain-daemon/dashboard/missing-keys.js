// The warning that agents started from the page lack keys that the person's shell has.

import { h } from "./dom.js";
import { prose } from "./parts.js";

/** @param {Brain.Runners} runners */
export function missingKeys({ missing_keys }) {
  const names = missing_keys.map((name) => `\`${name}\``).join(", ");
  const text = `The daemon lacks ${names}, which your shell has. Agents started here will not get ${missing_keys.length > 1 ? "them" : "it"}. Run \`brainctl daemon restart\` in that shell, or start the work there.`;
  return missing_keys.length > 0 && h("p.notice.warn", {}, prose(text));
}
