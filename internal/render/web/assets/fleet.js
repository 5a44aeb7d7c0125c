// The page of a fleet: who differs and how, the instances side by side, and their merged findings.
import {ask, bundle} from './api.js';
import {card, figures, h, meter, switchTheme, topBar} from './dom.js';
import {findingCard, headline, loadCard, notMeasuredCard, tableCards, unbroken} from './findings.js';
import {number, plural} from './format.js';
import {notices, place} from './parts.js';
import {table} from './table.js';

const shown = 3; // outliers or problems above the table

const answer = await ask('fleet'), {fleet, report} = answer;
const outliers = fleet.outliers ?? [], findings = answer.findings ?? [];
const problems = findings.filter(finding => finding.severity === 'problem' && !finding.ignored);

/** Where an instance's own evidence is served. @param {render.FleetRow} row */
const pageOf = row => `instances/${fleet.rows.indexOf(row) + 1}/`;

/** @param {render.FleetRow} row @param {string} title */
const openButton = (row, title) => h('a', {class: 'button primary', href: pageOf(row)}, h('span', 'clip', title), '→');

/** An outlier's figure beside the median. @param {render.DifferenceLine} difference */
function bars({value = 0, median = 0, own, usual}) {
  /** @param {string} label @param {number} size @param {string} colour @param {Child} text */
  const bar = (label, size, colour, text) =>
    [h('span', 'faint', label), meter([{share: Math.max(size / Math.max(value, median), 0.005), colour}]), h('span', 'number', text)];
  return own && h('div', {class: 'versus', 'aria-hidden': 'true'}, bar('this', value, 'red', h('b', '', own)), bar('median', median, 'grey', usual));
}

/** @param {render.OutlierCard} outlier */
function outlierCard({row, command, differences}) {
  const instance = fleet.rows[row];
  return h('article', 'card finding problem outlier',
    h('header', '', h('span', 'badge bad', 'Outlier'), h('h2', '', instance.name, h('span', 'faint', ' differs from its peers')),
      h('span', 'push', bundle ? h('code', 'command', command) : openButton(instance, 'Its own evidence'))),
    h('ul', 'differences', differences.map(difference => h('li', '',
      h('div', '', h('p', '', unbroken(difference.summary), '.'), difference.culprit && h('p', '', h('span', 'hint', 'in '), place(difference.culprit))),
      difference.finding ? h('a', {class: 'hint-link number', href: `#${difference.finding}`}, 'The finding ↓') : bars(difference)))));
}

function outlierCards() {
  const others = outliers.slice(shown), names = others.map(({row}) => fleet.rows[row].name).join(', ');
  return [...outliers.slice(0, shown).map(outlierCard), others.length && h('details', 'others',
    h('summary', '', `${plural(others.length, 'other outlier')}: ${names}`), h('div', 'rows', others.map(outlierCard)))];
}

/** For a fleet without an outlier, whose instances may all have the same problem. */
function verdictCard() {
  return h('div', problems.length ? 'card finding problem' : 'card verdict', h('h2', '', fleet.verdict), answer.verdict && h('p', '', answer.verdict),
    problems.slice(0, shown).map(({id, summary}) => h('p', '', h('span', 'badge bad', 'Problem'), ' ', h('a', {href: `#${id}`}, summary, ' ↓'))));
}

function instancesCard() {
  const odd = outliers.map(outlier => fleet.rows[outlier.row]);
  const rows = [...odd, ...fleet.median ? [fleet.median] : [], ...fleet.rows.filter(row => !odd.includes(row))];
  /** @param {render.FleetRow} row */
  const name = row => row === fleet.median ? h('span', 'median', row.name) : h('span', {class: 'instance', title: row.target},
    bundle ? h('span', '', row.name) : h('a', {href: pageOf(row)}, row.name), odd.includes(row) && h('span', 'badge bad', 'Outlier'));
  /** @param {render.FleetCell | undefined} cell */
  const figure = cell => cell ? h('span', cell.differs ? 'differs' : '', cell.text) : h('span', {class: 'faint', title: 'Not measured'}, '–');
  return card('Instances', bundle ? 'lagwhy view on the fleet’s folder opens each one’s own evidence' : 'each name opens its own evidence', table(rows, [
    {title: 'Instance', by: row => row.name, cell: name},
    ...(fleet.columns ?? []).map(({key, title}) => /** @type {import('./table.js').Column<render.FleetRow>} */ (
      {title, kind: 'number', by: row => row.cells[key]?.value ?? -1, cell: row => figure(row.cells[key])})),
  ], {height: '420px'}));
}

/** A setting's value, and on demand who has it. @param {{value: string, instances: string[]}} one */
const camp = ({value, instances}) => h('details', '', h('summary', '', h('code', '', value), ` on ${plural(instances.length, 'instance')}`), h('p', 'hint', instances.join(', ')));

/** @param {web.Finding} finding */
function mergedCard(finding) {
  const teller = fleet.rows[fleet.tellers[finding.id] ?? -1];
  return Object.assign(findingCard(finding, teller && !bundle && openButton(teller, `The evidence on ${teller.name}`)), {id: finding.id});
}

// A check with a note is ruled out as a problem, but saying so beside its note would puzzle.
const ruledOut = (report.ruled_out ?? []).filter(({check}) => !findings.some(finding => finding.check === check));
const silent = report.fleet?.unanswered.length ?? 0;
/** @type {[string, string][]} */
const counts = [['instances', number(fleet.rows.length)], ['outliers', number(outliers.length)], ['problems', number(problems.length)]];
if (silent) counts.push(['no answer', number(silent)]);

document.body.append(topBar(answer.name), h('main', {class: 'rows', 'data-view': 'fleet'},
  h('div', 'bar heading', h('div', '', h('h1', '', answer.name), h('p', 'faint', answer.what?.join(' · '))), h('div', 'push', figures([...counts, ...headline(answer)]))),
  fleet.verdict ? verdictCard() : outlierCards(),
  instancesCard(),
  h('div', 'beside',
    h('div', 'rows',
      !fleet.verdict && answer.verdict && h('div', 'card verdict', h('h2', '', answer.verdict)),
      findings.map(mergedCard), notices(report.warnings), tableCards(answer), loadCard(answer)),
    h('div', 'rows',
      fleet.silences && card('No answer', plural(silent, 'instance'), fleet.silences.map(({names, why}) =>
        [h('ul', 'names scroll', names.map(name => h('li', '', name))), h('p', 'hint', why)])),
      fleet.mixed && card('Mixed', 'as in a rollout', h('dl', 'terms stacked', fleet.mixed.map(setting => [h('dt', '', setting.name), h('dd', '', setting.values.map(camp))]))),
      notMeasuredCard(report),
      ruledOut.length && card('Ruled out', 'on every instance', h('div', 'bar', ruledOut.map(({check}) => h('code', 'badge', check))))))));

addEventListener('keydown', event => {
  if (event.key === 't' && !event.ctrlKey && !event.metaKey && !event.altKey) switchTheme();
});
document.getElementById(location.hash.slice(1))?.scrollIntoView();
