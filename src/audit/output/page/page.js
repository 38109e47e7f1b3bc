/* global document, window, Option, diagram */
// Runs in the report, after diagram.js. Users' text enters the page as text nodes only.

const PAGE_SIZE = { problems: 20, findings: 20, clusters: 10 };
/** Printing lays out every row at once, which a browser cannot do for a whole fleet. The heading says what is left out. */
const PRINT_SIZE = { problems: 2000, findings: 2000, clusters: 300 };
const MACHINES_AT_FIRST = 8;
const OUTCOMES = ['error', 'warning', 'skipped'];

const { rules, problems, objects } = JSON.parse(document.getElementById('data').textContent);
const form = document.getElementById('filters');
const number = (value) => value.toLocaleString('en');
const rank = ({ outcome }) => OUTCOMES.indexOf(outcome);
const worst = (object) => object.findings.reduce((least, finding) => Math.min(least, rank(finding)), OUTCOMES.length);
const nameOf = ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name);

for (const object of objects) {
  const machines = object.picture?.machines.map(({ name }) => name) ?? [];
  const loadBalancers = object.picture?.loadBalancers.map(({ name }) => name) ?? [];
  object.text = [object.kind, nameOf(object), object.file].join(' ').toLowerCase();
  object.pictureText = [object.text, ...loadBalancers, ...machines].join(' ').toLowerCase();
  for (const finding of object.findings) {
    const { rule, field, message, exception } = finding;
    Object.assign(finding, { object, text: [object.text, rule, field, message, exception].join(' ').toLowerCase() });
  }
}
const findings = objects.flatMap((object) => object.findings).sort((a, b) => rank(a) - rank(b));
const clusters = objects.filter(({ picture }) => picture).sort((a, b) => worst(a) - worst(b));

function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}
const badge = (tone, text) => html('span', { className: `badge ${tone}` }, text);
const soft = (text) => html('span', { className: 'soft' }, text);
/** The catalogue marks code with backticks. */
const withCode = (text) => text.split('`').map((part, index) => (index % 2 ? html('code', {}, part) : part));

function ruleLink(rule) {
  const onclick = () => {
    form.elements.rule.value = rule;
    applyFilters();
    document.getElementById('findings').scrollIntoView();
  };
  return html('button', { className: 'link', title: 'Show only this rule', onclick }, rule);
}

function heading(object, ...last) {
  return html(
    'div',
    { className: 'heading' },
    html('h3', {}, nameOf(object)),
    soft(object.kind),
    html('span', { className: 'heading last' }, ...last),
  );
}

function findingRow({ object, outcome, rule, field, message, fix, place, exception }) {
  return html(
    'article',
    { className: 'finding' },
    badge(outcome, outcome),
    heading(object, ruleLink(rule)),
    html('p', {}, html('code', { className: 'soft' }, `${field}: `), message),
    html('p', {}, soft('Fix: '), fix),
    exception && html('p', {}, soft('Exception: '), exception),
    place && html('p', { className: 'soft' }, place),
  );
}

const tally = (list) =>
  OUTCOMES.map((outcome) => [outcome, list.filter((it) => it.outcome === outcome).length]).filter(
    ([, count]) => count > 0,
  );

function clusterCard(cluster) {
  const { picture, findings: own, file } = cluster;
  const badges = tally(own).map(([outcome, count]) =>
    badge(outcome, `${count} ${outcome}${count > 1 && outcome !== 'skipped' ? 's' : ''}`),
  );
  const card = html(
    'article',
    { className: 'cluster card' },
    heading(cluster, ...(badges.length > 0 ? badges : [badge('passed', 'no findings')])),
  );
  if (picture.loadBalancers.length === 0) {
    card.append(
      html('p', { className: 'soft' }, ['Its spec asks for no load balancer.', file].filter(Boolean).join(' · ')),
    );
    return card;
  }
  const figure = html('div', { className: 'figure' }, diagram(picture, own, MACHINES_AT_FIRST));
  card.append(html('p', { className: 'soft' }, [picture.caption, file].filter(Boolean).join(' · ')), figure);
  if (picture.machines.length > MACHINES_AT_FIRST) {
    const onclick = ({ target }) => {
      figure.replaceChildren(diagram(picture, own, Infinity));
      target.remove();
    };
    card.append(html('button', { onclick }, `Show all ${number(picture.machines.length)} machines`));
  }
  return card;
}

/** A section that shows one page of a list. */
function pagedSection(id, all, render, whenEmpty) {
  const section = document.getElementById(id);
  let [items, start] = [all, 0];
  function draw(from = start, size = PAGE_SIZE[id]) {
    const page = items.slice(from, from + size);
    const range = page.length < items.length ? `${number(from + 1)}–${number(from + page.length)} of ` : '';
    const filtered = items.length < all.length ? ` that match, out of ${number(all.length)}` : '';
    section.querySelector('small').textContent = `${range}${number(items.length)}${filtered}`;
    const empty = html('p', { className: 'empty' }, all.length > 0 ? 'Nothing matches the filters.' : whenEmpty);
    section.querySelector('.rows').replaceChildren(...(page.length > 0 ? page.map(render) : [empty]));
    const button = (label, to) => {
      const onclick = () => {
        draw((start = to));
        section.scrollIntoView();
      };
      return html('button', { onclick, disabled: to < 0 || to >= items.length }, label);
    };
    const buttons = range
      ? [button('Previous', from - size), soft(range + number(items.length)), button('Next', from + size)]
      : [];
    section.querySelector('nav').replaceChildren(...buttons);
  }
  window.addEventListener('beforeprint', () => draw(0, PRINT_SIZE[id]));
  window.addEventListener('afterprint', () => draw());
  return (matching) => {
    [items, start] = [matching, 0];
    draw();
  };
}

const showFindings = pagedSection('findings', findings, findingRow, 'No findings.');
const showClusters = pagedSection(
  'clusters',
  clusters,
  clusterCard,
  'No infrastructure cluster was among the objects.',
);

function applyFilters() {
  const { words, outcome, rule, kind } = Object.fromEntries(new FormData(form));
  const wanted = words.toLowerCase().split(/\s+/);
  const hasWords = (text) => wanted.every((word) => text.includes(word));
  const allows = (choice, value) => choice === '' || choice === value;
  const matching = findings.filter(
    (it) => allows(outcome, it.outcome) && allows(rule, it.rule) && allows(kind, it.object.kind) && hasWords(it.text),
  );
  const flagged = new Set(matching.map(({ object }) => object));
  showFindings(matching);
  showClusters(
    clusters.filter(
      (it) => flagged.has(it) || (!outcome && !rule && allows(kind, it.kind) && hasWords(it.pictureText)),
    ),
  );
}

function drawRules() {
  const rows = rules.map((rule) => ({ ...rule, own: findings.filter((it) => it.rule === rule.id) }));
  rows.sort((a, b) => rank(a.own[0]) - rank(b.own[0]) || b.own.length - a.own.length);
  const most = Math.max(...rows.map(({ own }) => own.length));
  for (const { id, summary, reason, own } of rows) {
    const bars = tally(own).map(([outcome, count]) => {
      const bar = html('span', { className: outcome, title: `${outcome}: ${number(count)}` });
      bar.style.width = `${(100 * count) / most}%`;
      return bar;
    });
    const about = html(
      'details',
      {},
      html('summary', {}, ...withCode(summary)),
      html('p', { className: 'soft' }, ...withCode(reason)),
    );
    document
      .querySelector('#rules tbody')
      .append(
        html(
          'tr',
          {},
          html('td', {}, ruleLink(id)),
          html('td', {}, about),
          html('td', { className: 'count' }, number(own.length)),
          html('td', {}, html('div', { className: 'bar' }, ...bars)),
        ),
      );
  }
  document.getElementById('rules').hidden = rows.length === 0;
}

for (const total of document.querySelectorAll('#totals dd')) {
  total.classList.toggle('zero', total.textContent === '0');
  total.textContent = number(Number(total.textContent));
}
for (const [name, values] of [
  ['rule', rules.map(({ id }) => id)],
  ['kind', objects.map(({ kind }) => kind)],
]) {
  form.elements[name].append(...[...new Set(values)].sort().map((value) => new Option(value)));
}
document.getElementById('problems').hidden = problems.length === 0;
pagedSection('problems', problems, (problem) => html('li', {}, problem), '')(problems);
form.addEventListener('input', applyFilters);
form.addEventListener('submit', (event) => event.preventDefault());
// The fields are cleared only after this event.
form.addEventListener('reset', () => setTimeout(applyFilters));
drawRules();
applyFilters();
