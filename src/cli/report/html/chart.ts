import { scaleBand, scaleLinear } from 'd3-scale';
import { type Amounts, costWeightOf, STAGES, type Totals, totalOf } from '../../../report/amounts.ts';
import { cpu, memory, STAGE_NAMES } from '../figures.ts';
import { shortened } from '../layout.ts';
import { html, type Markup } from './markup.ts';

type Part = Totals & { readonly name: string };

interface Measure {
  readonly title: string;
  readonly unit: string;
  readonly inUnits: (amounts: Amounts) => number;
  readonly format: (amounts: Amounts) => string;
}

const MEASURES: readonly Measure[] = [
  { title: 'CPU requests', unit: 'CPUs', inUnits: ({ cpuMillicores }) => cpuMillicores / 1000, format: cpu },
  { title: 'Memory requests', unit: 'GiB', inUnits: ({ memoryBytes }) => memoryBytes / 2 ** 30, format: memory },
];

const MOST_PARTS = 10;
const LONGEST_NAME = 40;

// Heights are in pixels and widths in percent, so that a chart fills any screen and its text keeps its size.
const [AXIS, NAME, BARS, SPACE] = [20, 18, 42, 10];
const WIDEST_BAR = 84;

/** Bar charts of each part's written, running and next requests: one for CPU and one for memory. */
export function charts(by: string, all: readonly Part[]): Markup {
  const size = (part: Part): number => Math.max(...STAGES.map((stage) => costWeightOf(part[stage])));
  const largest = all.toSorted((a, b) => size(b) - size(a));
  const rest = largest.length > MOST_PARTS ? largest.splice(MOST_PARTS - 1) : [];
  const parts = rest.length > 0 ? [...largest, { ...totalOf(rest), name: `${rest.length} others` }] : largest;
  return html`<div class="plot">
<p class="legend">${STAGES.map((stage) => html`<span><svg width="12" height="12" aria-hidden="true"><rect class="${stage}" width="12" height="12" rx="2"/></svg>${STAGE_NAMES[stage]}</span>`)}</p>
<div class="charts">${MEASURES.map((measure) => chart(by, parts, measure))}</div></div>`;
}

function chart(by: string, parts: readonly Part[], { title, unit, inUnits, format }: Measure): Markup {
  const most = Math.max(...parts.flatMap((part) => STAGES.map((stage) => inUnits(part[stage]))));
  const length = scaleLinear([0, most || 1], [0, WIDEST_BAR]);
  const across = (value: number): string => `${length(value).toFixed(2)}%`;
  const down = scaleBand(STAGES, [NAME, NAME + BARS])
    .paddingInner(0.15)
    .round(true);
  const top = (index: number): number => AXIS + index * (NAME + BARS + SPACE);

  const marks = length.ticks(4);
  const ticks = marks.map(
    (tick) =>
      html`<text class="tick" x="${across(tick)}" y="11" text-anchor="${tick ? 'middle' : 'start'}">${length.tickFormat(4)(tick)}</text>`,
  );
  const grid = marks.map(
    (tick) => html`<line x1="${across(tick)}" x2="${across(tick)}" y1="${NAME}" y2="${NAME + BARS}"/>`,
  );
  const bars = (part: Part): Markup[] =>
    STAGES.map((stage) => {
      const [width, y = 0] = [across(inUnits(part[stage])), down(stage)];
      return html`<rect class="${stage}" y="${y}" width="${width}" height="${down.bandwidth()}" rx="2"><title>${part.name}, ${STAGE_NAMES[stage]}: ${format(part[stage])}</title></rect><text class="value" x="${width}" dx="5" y="${y + 10}">${format(part[stage])}</text>`;
    });
  const rows = parts.map(
    (part, index) => html`
<g transform="translate(0 ${top(index)})">${grid}<text class="name" y="12">${shortened(part.name, LONGEST_NAME)}</text>${bars(part)}</g>`,
  );
  return html`<figure><figcaption>${title} <span>in ${unit}</span></figcaption>
<svg width="100%" height="${top(parts.length)}" role="img" aria-label="${title} by ${by}: written, running and next">${ticks}${rows}</svg></figure>`;
}
