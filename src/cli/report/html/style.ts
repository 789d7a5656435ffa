// The label of each cell on a phone, where a table row of sizes becomes a card.
const CELLS = ['CPU written', 'Running', 'Next', 'Memory written', 'Running', 'Next', 'Pods', 'Saved', 'To gain'];

/** The colours of the three sizes differ in lightness too, for greyscale printing and colour-blind readers. */
export const STYLE = `
:root { color-scheme: light; --ink: #1b2330; --soft: #596475; --line: #dfe3ea; --paper: #fff; --panel: #f5f7fa;
  --written: #c3cad6; --now: #1f56b3; --after: #2fa889; --gain: #13755c; --bad: #b3261e; --alarm: #fdf0ee }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --ink: #e6eaf0; --soft: #9aa5b5; --line: #2d3542; --paper: #12161d; --panel: #1a202a;
    --written: #535e70; --now: #6b9ff5; --after: #7fe0c3; --gain: #7fe0c3; --bad: #ff9187; --alarm: #2d1b1b }
}
* { box-sizing: border-box }
body { max-width: 70rem; margin: 0 auto; padding: 2rem 1.5rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.75rem }
h2 { margin: 0 0 .5rem; font-size: 1.2rem }
h3 { margin: 1.25rem 0 .25rem; font-size: 1em }
h2, h3, .hint { break-after: avoid }
p { margin: .4rem 0 }
ul { margin: .25rem 0; padding-left: 1.2rem }
li { margin: .2rem 0 }
section { margin-top: 2.5rem }
small { display: block; font-size: .82em; font-weight: 400 }
small, header p, footer, .hint, dt, thead, summary, figcaption span { color: var(--soft) }
code { padding: .1em .3em; border-radius: 4px; background: var(--panel); font: .88em ui-monospace, monospace }
mark { padding: .05em .5em; border-radius: 1em; background: var(--alarm); color: var(--bad); font-size: .82em;
  font-weight: 600; white-space: nowrap }
summary { margin-left: 1.2rem; cursor: pointer }
time { white-space: nowrap }
footer { margin-top: 2.5rem; font-size: .82em }

.headlines { display: grid; grid-template-columns: repeat(4, 1fr); gap: .75rem; margin: 1.5rem 0 0 }
.headlines div { padding: .9rem 1rem; border: 1px solid var(--line); border-radius: 8px }
.headlines dd { margin: 0 }
.headlines b { font-size: 1.9em; line-height: 1.3 }
.saved b { color: var(--now) }
.gain b { color: var(--gain) }
.bad b, .failing h2, .error { color: var(--bad) }
.failing { padding: 1rem 1.25rem; border-left: 4px solid var(--bad); border-radius: 4px; background: var(--alarm) }
.failing li span { margin-left: .5em }
.failing code { padding: 0; background: none }

table { width: 100%; margin: .75rem 0; border-collapse: collapse }
th, td { padding: .4rem .6rem; text-align: right; vertical-align: top }
td, thead { overflow-wrap: normal }
tr > :first-child { padding-left: 0; text-align: left }
tr > :last-child { padding-right: 0 }
thead th { font-size: .82em; font-weight: 600; vertical-align: bottom }
thead th[colspan] { padding-bottom: 0; color: var(--ink); text-align: center }
tbody th { font-weight: 500 }
tbody tr { border-top: 1px solid var(--line) }
tr, li, figure, .totals, .plot, .headlines { break-inside: avoid }
.totals td:nth-child(n+5), .sizes tbody td:nth-child(n+9) { font-weight: 600 }
.sizes td, .sizes thead th + th { white-space: nowrap }
.sizes tbody td:is(:nth-child(2), :nth-child(5), :nth-child(8)) { border-left: 1px solid var(--line) }
.sizes td.error { text-align: left; white-space: normal; overflow-wrap: anywhere }

.legend span { margin-right: 1.25rem; white-space: nowrap }
.legend svg { margin-right: .4rem; vertical-align: -1px }
.charts { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem 2.5rem }
figure { min-width: 0; margin: .5rem 0 }
figcaption { margin-bottom: .4rem; font-weight: 600 }
figcaption span { font-weight: 400 }
svg line { stroke: var(--line) }
svg text { fill: var(--soft); font-size: 11px }
svg .value { paint-order: stroke; stroke: var(--paper); stroke-width: 3px }
svg .name { fill: var(--ink); font-size: 13px; font-weight: 500 }
.written { fill: var(--written) }
.now { fill: var(--now) }
.after { fill: var(--after) }

@media screen and (max-width: 50rem) {
  body { padding: 1.25rem 1rem }
  .headlines { grid-template-columns: 1fr 1fr }
  .headlines b { display: block; font-size: 1.6em }
  .charts { grid-template-columns: 1fr }
  .failing li span { display: block; margin: 0 }
  .failing { padding: .75rem; font-size: .92em }
  .failing ul { padding: 0; list-style: none }
  .failing li { margin: .5rem 0 }
  table, thead, tbody { display: block }
  .totals tr { display: grid; grid-template-columns: repeat(5, 1fr); align-items: end; padding: .3rem 0; font-size: .9em }
  .totals tr > * { padding: 0 }
  .totals tr > :first-child { grid-column: 1 / -1; color: var(--soft) }
  .sizes thead { display: none }
  .sizes tr { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: .2rem .5rem; padding: .7rem 0 }
  .sizes th, .sizes .error { grid-column: 1 / -1 }
  .sizes tbody th { font-weight: 600 }
  .sizes tbody tr > * { padding: 0; border: 0 !important; text-align: left }
  .sizes td { white-space: normal }
  .sizes td small { display: inline-block }
  .sizes td small::before { content: "/ "; margin-left: .3em }
  .sizes td::before { display: block; color: var(--soft); font-size: .75em; font-weight: 400 }
${CELLS.map((name, index) => `  .sizes td:nth-of-type(${index + 1}):not(.error)::before { content: "${name}" }`).join('\n')}
}
@page { margin: 14mm }
@media print {
  body { padding: 0; font-size: 9pt }
  section { margin-top: 1.5rem }
  th, td { padding-block: .2rem }
}
`;
