/* global document, Option, badge, cell, diagram, html, labelledCell, number, pagedSection, phrase, soft, withCode */
// Runs in the report, in one module with elements.js and diagram.js.

const BACKENDS_AT_FIRST = 8;
const BACKENDS_IN_TABLE = 3;
const RESULTS = ['error', 'warning', 'skipped'];

const data = JSON.parse(document.getElementById('data').textContent);
const { rules, exceptions, problems, notes, shared } = data;
const form = document.getElementById('filters');
const rank = ({ result }) => RESULTS.indexOf(result);
const worst = (object) => object.findings.reduce((least, finding) => Math.min(least, rank(finding)), RESULTS.length);
const nameOf = ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name);
const compare = (a, b) => (a === b ? 0 : a < b ? -1 : 1);
const accessOf = (loadBalancer) => (loadBalancer.public ? 'public' : 'private');

/** Replaces the indexes into `shared` with what they name. */
function expand([kind, namespace, name, file, findings, layout, names]) {
  const object = { kind, namespace, name, file: shared[file], picture: names && pictureOf(shared[layout], names) };
  object.findings = findings.map(([common, message, place]) => ({ object, message, place, ...shared[common] }));
  return object;
}

function pictureOf({ caption, backendKind, loadBalancers, roles }, names) {
  const backendNames = names.slice(loadBalancers.length);
  return {
    caption,
    backendKind,
    loadBalancers: loadBalancers.map((loadBalancer, index) => ({ name: names[index], ...loadBalancer })),
    backends: roles.map((role, index) => ({
      name: backendNames[2 * index],
      detail: phrase(role, backendNames[2 * index + 1]),
    })),
  };
}

const objects = data.objects.map(expand);
const findings = objects.flatMap((object) => object.findings).sort((a, b) => rank(a) - rank(b));
const sources = objects.filter(({ picture }) => picture).sort((a, b) => worst(a) - worst(b));
const listeners = objects
  .toSorted((a, b) => compare(a.namespace, b.namespace) || compare(a.name, b.name))
  .flatMap((object) =>
    (object.picture?.loadBalancers ?? []).flatMap((loadBalancer) =>
      loadBalancer.listeners
        .filter(({ hostname }) => !hostname)
        .map((listener) => ({ object, loadBalancer, listener })),
    ),
  )
  .sort((a, b) => b.loadBalancer.public - a.loadBalancer.public);

const namesOf = (list) => list.map(({ name }) => name);
const reachedBy = ({ object, listener }) => listener.members.map((index) => object.picture.backends[index].name);
const objectWords = (object) => [object.kind, nameOf(object), object.file];
const findingWords = (it) => [...objectWords(it.object), it.rule, it.field, it.message, it.exception];
const sourceWords = (it) => [...objectWords(it), ...namesOf(it.picture.loadBalancers), ...namesOf(it.picture.backends)];
function listenerWords(row) {
  const { object, loadBalancer, listener } = row;
  const { port, clients, selects, cloud } = listener;
  const own = [loadBalancer.name, accessOf(loadBalancer), port, clients, selects, cloud?.admits, cloud?.state];
  return [...objectWords(object), ...own, ...reachedBy(row)];
}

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

function findingRow({ object, result, rule, field, message, fix, place, exception }) {
  return html(
    'article',
    { className: 'finding' },
    badge(result, result),
    heading(object, ruleLink(rule)),
    html('p', {}, html('code', { className: 'soft' }, `${field}: `), message),
    html('p', {}, soft('Fix: '), ...withCode(fix)),
    exception && html('p', {}, soft('Exception: '), exception),
    place && html('p', { className: 'soft' }, place),
  );
}

const tally = (list) =>
  RESULTS.map((result) => [result, list.filter((it) => it.result === result).length]).filter(([, count]) => count > 0);

function listenerRow(row) {
  const { object, loadBalancer, listener } = row;
  const names = reachedBy(row);
  const more = names.length > BACKENDS_IN_TABLE ? ` and ${number(names.length - BACKENDS_IN_TABLE)} more` : '';
  const named = names.slice(0, BACKENDS_IN_TABLE).join(', ') + more;
  const { cloud } = listener;
  return html(
    'tr',
    {},
    cell(nameOf(object), soft(object.kind)),
    cell(loadBalancer.name),
    cell(badge(loadBalancer.public ? 'public' : 'skipped', accessOf(loadBalancer))),
    cell(html('code', {}, listener.port), listener.api && soft('API')),
    labelledCell('From:', listener.clients),
    labelledCell('Backends:', named || (!cloud?.stray && 'None found'), soft(listener.selects)),
    cloud && labelledCell('Cloud admits:', cloud.admits, soft(cloud.state)),
  );
}

function exceptionRow({ scope, reason, expires, status, use }) {
  const tone = { expired: 'error', unused: 'warning' }[status] ?? 'skipped';
  return html(
    'tr',
    {},
    cell(html('code', {}, scope)),
    cell(reason),
    labelledCell('Expires:', expires ?? 'Never'),
    cell(badge(tone, use)),
  );
}

function sourceCard(source) {
  const { picture, findings: own, file } = source;
  const badges = tally(own).map(([result, count]) =>
    badge(result, `${count} ${result}${count > 1 && result !== 'skipped' ? 's' : ''}`),
  );
  const caption = picture.loadBalancers.length > 0 ? picture.caption : 'Its spec asks for no load balancer.';
  const card = html(
    'article',
    { className: 'source card' },
    heading(source, ...(badges.length > 0 ? badges : [badge('passed', 'no findings')])),
    html('p', { className: 'soft' }, phrase(caption, file)),
  );
  if (picture.loadBalancers.length === 0) return card;
  const figure = html('div', { className: 'figure' }, diagram(picture, own, BACKENDS_AT_FIRST));
  card.append(figure);
  if (picture.backends.length > BACKENDS_AT_FIRST) {
    const onclick = ({ target }) => {
      figure.replaceChildren(diagram(picture, own, Infinity));
      target.remove();
    };
    card.append(html('button', { onclick }, `Show all ${number(picture.backends.length)} ${picture.backendKind}`));
  }
  return card;
}

const whenEmpty = 'No audited object asks for a load balancer.';
const showFindings = pagedSection('findings', findings, findingRow, { whenEmpty: 'No findings.' });
const showListeners = pagedSection('listeners', listeners, listenerRow, { whenEmpty });
const showSources = pagedSection('sources', sources, sourceCard, { pageSize: 10, printSize: 300, whenEmpty });

function applyFilters() {
  const { words, result, rule, kind } = Object.fromEntries(new FormData(form));
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  // An item's text is made on the first search, so that a fleet's page opens without that cost.
  const hasWords = (item, wordsOf) =>
    wanted.every((word) => (item.text ??= wordsOf(item).join(' ').toLowerCase()).includes(word));
  const allows = (choice, value) => choice === '' || choice === value;
  const matching = findings.filter(
    (it) =>
      allows(result, it.result) && allows(rule, it.rule) && allows(kind, it.object.kind) && hasWords(it, findingWords),
  );
  const flagged = new Set(matching.map(({ object }) => object));
  const byFinding = Boolean(result || rule);
  showFindings(matching);
  showListeners(
    listeners.filter((it) =>
      byFinding ? flagged.has(it.object) : allows(kind, it.object.kind) && hasWords(it, listenerWords),
    ),
  );
  showSources(
    sources.filter((it) => flagged.has(it) || (!byFinding && allows(kind, it.kind) && hasWords(it, sourceWords))),
  );
}

function drawRules() {
  const rows = rules.map((rule) => ({ ...rule, own: findings.filter((it) => it.rule === rule.id) }));
  rows.sort((a, b) => rank(a.own[0]) - rank(b.own[0]) || b.own.length - a.own.length);
  const most = Math.max(...rows.map(({ own }) => own.length));
  for (const { id, summary, reason, own } of rows) {
    const bars = tally(own).map(([result, count]) => {
      const bar = html('span', { className: result, title: `${result}: ${number(count)}` });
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
for (const [id, items, render] of [
  ['problems', problems, (text) => html('li', {}, text)],
  ['notes', notes, (text) => html('li', {}, text)],
  ['exceptions', exceptions, exceptionRow],
]) {
  document.getElementById(id).hidden = items.length === 0;
  pagedSection(id, items, render)(items);
}
document.getElementById('cloud').hidden = !listeners.some(({ listener }) => listener.cloud);
form.addEventListener('input', applyFilters);
form.addEventListener('submit', (event) => event.preventDefault());
// The fields are cleared only after this event.
form.addEventListener('reset', () => setTimeout(applyFilters));
drawRules();
applyFilters();
