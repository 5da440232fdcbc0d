// Plots each tournament entry's samples, spread and median against the baseline.

import { h, svg } from "./dom.js";
import { figures, ticks } from "./format.js";
import { narrow, tone } from "./parts.js";

const LEFT = 90;
const TOP = 28;
const BOTTOM = 30;

/**
 * @param {Brain.Tournament} tournament
 * @param {Brain.Round} round The round that was ranked. A later one is judged against the last winner.
 */
export function plot({ ranking, rounds, unit, baseline: original }, round) {
  const { baseline, baseline_samples, winner } = round;
  const [width, right] = narrow.matches ? [420, 270] : [1000, 810];
  const previous = rounds[rounds.indexOf(round) - 1];
  const figure = figures([original, baseline, ...ranking.map(({ value }) => value)].filter((value) => value !== null));
  const values = [baseline, ...baseline_samples, ...ranking.flatMap(({ value, samples }) => [value, ...samples])].filter((value) => value !== null);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = 0.06 * (most - least || Math.abs(most) || 1);
  const [low, high] = [least - margin, most + margin];
  /** @param {number} value */
  const x = (value) => LEFT + ((value - low) / (high - low)) * (right - LEFT);
  const row = ranking.length > 12 ? 22 : 34;
  const floor = TOP + ranking.length * row;

  const marked = ticks(low, high).filter((_, index) => !narrow.matches || index % 3 === 1);
  const axis = marked.map((value) => [
    svg("line.rule", { x1: x(value), x2: x(value), y1: TOP, y2: floor }),
    svg("text.detail", { x: x(value), y: floor + 18, "text-anchor": "middle" }, figures(marked)(value)),
  ]);
  const [from, to] = [Math.min(...baseline_samples), Math.max(...baseline_samples)];
  const against = previous ? `${previous.winner}, winner of round ${rounds.indexOf(round)}:` : "baseline";
  const reference = baseline !== null && [
    from < to && svg("rect.band", { x: x(from), width: x(to) - x(from), y: TOP, height: floor - TOP }),
    svg("line.baseline", { x1: x(baseline), x2: x(baseline), y1: TOP - 6, y2: floor }),
    svg("text.detail", { x: x(baseline), y: TOP - 12, "text-anchor": "middle" }, `${against} ${figure(baseline)} ${unit ?? ""}`),
  ];
  const entries = ranking.map(({ agent, value, samples, verdict }, index) => {
    const marks = value === null ? [] : [
      svg("line.spread", { x1: x(Math.min(value, ...samples)), x2: x(Math.max(value, ...samples)) }),
      ...samples.map((sample) => svg("circle", { cx: x(sample), r: 2 })),
      svg("circle", { cx: x(value), r: 5.5 }),
    ];
    return svg(
      "g",
      { class: tone(verdict), transform: `translate(0 ${TOP + (index + 0.5) * row})` },
      svg("text.name", { y: 4 }, agent === winner ? `${agent} ★` : agent),
      marks,
      svg("text.score", { x: width, y: 4, "text-anchor": "end" }, value === null ? verdict : `${figure(value)}${change(value, baseline)}`),
    );
  });
  const frame = { viewBox: `0 0 ${width} ${floor + BOTTOM}`, role: "img", "aria-label": "The ranking below, plotted against the baseline" };
  return h("div.scroll.padded", { tabindex: 0 }, svg("svg.plot", frame, axis, reference, entries));
}

/**
 * @param {number} value
 * @param {number | null} baseline
 */
function change(value, baseline) {
  if (!baseline) return "";
  const share = (value - baseline) / Math.abs(baseline);
  const digits = Math.abs(share) < 0.001 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 1 };
  return ` (${share.toLocaleString("en", { style: "percent", signDisplay: "exceptZero", ...digits })})`;
}
