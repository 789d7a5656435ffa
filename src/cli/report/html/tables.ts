import { STAGES, type Totals } from '../../../report/amounts.ts';
import { describeCut, describeSymptoms } from '../../../survey/failing.ts';
import { limitsOf, STAGE_NAMES, savingsOf, sizesOf, totalsTable } from '../figures.ts';
import type { Breakdown, View } from '../view.ts';
import { html, type Markup } from './markup.ts';

const STAGE_HEADINGS = STAGES.map((stage) => STAGE_NAMES[stage]);

const headings = (names: readonly string[]): Markup[] => names.map((name) => html`<th scope="col">${name}</th>`);

export function totals({ total, isGainKnown }: View): Markup {
  const rows = totalsTable(total, isGainKnown).map(
    ([name, ...cells]) =>
      html`<tr><th scope="row">${name}</th>${[0, 1, 2, 3, 4].map((at) => html`<td>${cells[at]}</td>`)}</tr>`,
  );
  return html`<table class="totals"><thead><tr><td></td>${headings([...STAGE_HEADINGS, 'Saved already', 'Still to gain'])}</tr></thead>
<tbody>${rows}</tbody></table>`;
}

export function failing(view: View): Markup {
  const items = view.failing.map(
    ({ name, failing: how }) => html`
<li><b>${name}</b> <span>${describeSymptoms(how)}</span> <small>${how.cut.container}: ${describeCut(how.cut)}</small></li>`,
  );
  return html`<ul>${items}</ul>`;
}

export function parts({ by, parts: all }: Breakdown): Markup {
  const rows = all.map(({ name, ...part }) => {
    if ('error' in part)
      return html`<tr><th scope="row">${name}</th><td class="error" colspan="9">Not read: ${part.error}</td></tr>`;
    return row(part, html`${name}${part.failingWorkloads > 0 && html` <mark>${part.failingWorkloads} failing</mark>`}`);
  });
  return sizes(by, rows);
}

export function workloads(view: View): Markup {
  const rows = view.workloads.map((each) => {
    const { workload, cluster, kustomization, namespace, group, asIfOn, marks } = each;
    const place = [view.isFleet && cluster, kustomization, namespace, group !== namespace && group];
    const label = html`${workload}${asIfOn && '\u00a0*'}${each.failing && html` <mark>failing</mark>`}<small>${[...place, ...marks].filter(Boolean).join(' · ')}</small>`;
    return row(each, label, limitsOf(each));
  });
  return sizes('Workload', rows);
}

function sizes(first: string, rows: readonly Markup[]): Markup {
  return html`<table class="sizes"><thead>
<tr><td></td><th colspan="3" scope="colgroup">CPU</th><th colspan="3" scope="colgroup">Memory</th><td colspan="3"></td></tr>
<tr>${headings([first, ...STAGE_HEADINGS, ...STAGE_HEADINGS, 'Pods', 'Saved', 'To gain'])}</tr></thead>
<tbody>${rows}</tbody></table>`;
}

function row(amounts: Totals, label: Markup, limits: readonly string[] = []): Markup {
  const limit = (at: number): Markup | false => !!limits[at] && html`<small>${limits[at]}</small>`;
  const cells = [...sizesOf(amounts), amounts.replicas.toLocaleString('en'), ...savingsOf(amounts)];
  return html`
<tr><th scope="row">${label}</th>${cells.map((cell, at) => html`<td>${cell}${limit(at)}</td>`)}</tr>`;
}
