import { raw } from 'hono/html';
import { type Amounts, STAGES, type Totals } from '../../../report/amounts.ts';
import { describeCut, describeSymptoms } from '../../../survey/failing.ts';
import { VERSION } from '../../../version.ts';
import { counted, cpu, gainOf, limitsOf, memory, STAGE_NAMES, savingsOf, sizesOf, totalsTable } from '../figures.ts';
import { headingOf, type Kind } from '../kinds.ts';
import { type Breakdown, REVERT_ADVICE, type View } from '../view.ts';
import { charts } from './chart.ts';
import { html, type Markup, prose } from './markup.ts';
import { STYLE } from './style.ts';

const EXAMPLES = 2;

/** The report as one self-contained HTML file, with no scripts. */
export async function asHtml(view: View): Promise<string> {
  const { title, time, sentences, failing, breakdowns, kinds, errors, notes, total } = view;
  const isPriced = !!total.monthly;
  const page = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sizing report: ${title}</title>
<style>${raw(STYLE)}</style>
</head>
<body>
<header><h1>Sizing report</h1><p>${title} · <time datetime="${time}">${time.slice(0, 16).replace('T', ' ')} UTC</time></p></header>
<main>
${headlines(view)}
<section><h2>In all</h2>
<p class="hint"><b>Written</b> is what the manifests ask for, <b>running</b> what the pods have now, and <b>next</b> what they would get if they were created now.</p>
${totalsSection(view)}
${sentences.map((sentence) => html`<p>${prose(sentence)}</p>`)}</section>
${failing.length > 0 && html`<section class="failing"><h2>Resized, and failing</h2>${failingList(view)}<p>${prose(REVERT_ADVICE)}</p></section>`}
${errors.length > 0 && html`<section class="failing"><h2>Invalid</h2>${list(errors)}</section>`}
${breakdowns.map((each) => breakdown(each, view))}
${kinds.length > 0 && html`<section><h2>Risks and remarks</h2>${kinds.map(kind)}</section>`}
<section><h2>Workloads</h2>
<p class="hint">The largest gain first. Each request has its limit in small print. Savings are ${isPriced ? 'for a month' : 'shares of the written requests'}.</p>
${workloadsTable(view)}</section>
${notes.length > 0 && html`<section><h2>Notes</h2>${list(notes.map(({ message }) => message))}</section>`}
</main>
<footer>vpa-webhook ${VERSION}</footer>
</body>
</html>
`;
  return page.toString();
}

function headlines({ total, failing, isGainKnown }: View): Markup {
  const [saved, toGain] = savingsOf(total);
  const unit = total.monthly ? 'a month' : 'of requests';
  const both = (amounts: Amounts): string => `${cpu(amounts)} CPU, ${memory(amounts)} of memory`;
  const failingPods = failing.reduce((sum, row) => sum + row.failing.pods, 0);
  const [disturbed, replicas, failed] = [total.disturbed, total.replicas, failingPods].map((n) =>
    n.toLocaleString('en'),
  );
  const resized = failingPods === 1 ? 'resized pod' : 'resized pods';
  const figures = [
    [saved.startsWith('-') ? '' : 'saved', 'Saved already', saved, unit, both(total.saved)],
    isGainKnown
      ? [toGain.startsWith('-') ? '' : 'gain', 'Still to gain', toGain, unit, both(gainOf(total))]
      : ['', 'Still to gain', 'unknown', '', 'until a VPA that is on has a recommendation'],
    ['', 'Pods to disturb', disturbed, `of ${replicas}`, 'to reach their next size'],
    [failingPods ? 'bad' : '', 'Failing', failed, resized, `in ${counted(failing.length, 'workload')}`],
  ];
  return html`<dl class="headlines">${figures.map(
    ([look, name, figure, after, detail]) =>
      html`<div class="${look}"><dt>${name}</dt><dd><b>${figure}</b> ${after}<small>${detail}</small></dd></div>`,
  )}</dl>`;
}

function breakdown(each: Breakdown, view: View): Markup | false {
  const read = each.parts.flatMap((part) => ('error' in part ? [] : [part]));
  return (
    each.parts.length > 0 &&
    html`<section><h2>By ${each.by}</h2>${read.length > 0 && charts(each.by, read)}${partsTable(each, view)}</section>`
  );
}

function kind(each: Kind): Markup {
  const rest = each.sentences.slice(EXAMPLES);
  return html`
<h3>${prose(headingOf(each))}</h3>${list(each.sentences.slice(0, EXAMPLES))}${
    rest.length > 0 && html`<details><summary>${rest.length} more</summary>${list(rest)}</details>`
  }`;
}

function list(sentences: readonly string[]): Markup {
  return html`<ul>${sentences.map((sentence) => html`<li>${prose(sentence)}</li>`)}</ul>`;
}

const STAGE_HEADINGS = STAGES.map((stage) => STAGE_NAMES[stage]);

const headings = (names: readonly string[]): Markup[] => names.map((name) => html`<th scope="col">${name}</th>`);

function totalsSection({ total, isGainKnown }: View): Markup {
  const rows = totalsTable(total, isGainKnown).map(
    ([name, ...cells]) =>
      html`<tr><th scope="row">${name}</th>${[0, 1, 2, 3, 4].map((at) => html`<td>${cells[at]}</td>`)}</tr>`,
  );
  return html`<table class="totals"><thead><tr><td></td>${headings([...STAGE_HEADINGS, 'Saved already', 'Still to gain'])}</tr></thead>
<tbody>${rows}</tbody></table>`;
}

function failingList(view: View): Markup {
  const items = view.failing.map(
    ({ name, failing: how }) => html`
<li><b>${name}</b> <span>${describeSymptoms(how)}</span> <small>${how.cut.container}: ${describeCut(how.cut)}</small></li>`,
  );
  return html`<ul>${items}</ul>`;
}

function partsTable({ by, parts: all }: Breakdown, view: View): Markup {
  const rows = all.map(({ name, ...part }) => {
    if ('error' in part)
      return html`<tr><th scope="row">${name}</th><td class="error" colspan="9">Not read: ${part.error}</td></tr>`;
    return row(
      part,
      html`${name}${part.failingWorkloads > 0 && html` <mark>${part.failingWorkloads} failing</mark>`}`,
      view,
    );
  });
  return sizes(by, rows);
}

function workloadsTable(view: View): Markup {
  const rows = view.workloads.map((each) => {
    const { workload, cluster, kustomization, namespace, group, asIfOn, marks } = each;
    const place = [view.isFleet && cluster, kustomization, namespace, group !== namespace && group];
    const label = html`${workload}${asIfOn && '\u00a0*'}${each.failing && html` <mark>failing</mark>`}<small>${[...place, ...marks].filter(Boolean).join(' · ')}</small>`;
    return row(each, label, view, limitsOf(each));
  });
  return sizes('Workload', rows);
}

function sizes(first: string, rows: readonly Markup[]): Markup {
  return html`<table class="sizes"><thead>
<tr><td></td><th colspan="3" scope="colgroup">CPU</th><th colspan="3" scope="colgroup">Memory</th><td colspan="3"></td></tr>
<tr>${headings([first, ...STAGE_HEADINGS, ...STAGE_HEADINGS, 'Pods', 'Saved', 'To gain'])}</tr></thead>
<tbody>${rows}</tbody></table>`;
}

function row(amounts: Totals, label: Markup, { isGainKnown }: View, limits: readonly string[] = []): Markup {
  const limit = (at: number): Markup | false => !!limits[at] && html`<small>${limits[at]}</small>`;
  const cells = [...sizesOf(amounts), amounts.replicas.toLocaleString('en'), ...savingsOf(amounts, isGainKnown)];
  return html`
<tr><th scope="row">${label}</th>${cells.map((cell, at) => html`<td>${cell}${limit(at)}</td>`)}</tr>`;
}
