/* global document, phrase */
// Draws one source: its load balancers, their listeners, and the machines or nodes that each listener reaches.

const WIDTH = 1040;
const TOP = 26;
const BOX_HEIGHT = 44;
const ROW_HEIGHT = 54;
const COLUMNS = {
  loadBalancer: { x: 1, width: 300, title: 'Load balancers' },
  listener: { x: 341, width: 310, title: 'Listeners' },
  backend: { x: 739, width: 300 },
};
/** Generous averages, as text cannot be measured before it is on the page. */
const CHARACTER_WIDTH = { first: 8.4, second: 6.4 };

function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Cuts from the middle, as generated names differ at their ends. */
function shorten(text, room) {
  const half = Math.floor((room - 1) / 2);
  return text.length <= room ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
}

function box(column, y, { name, detail, flag = '', classes }) {
  const { x, width } = column;
  const room = width - 24;
  const first = shorten(name, (room - flag.length * CHARACTER_WIDTH.second) / CHARACTER_WIDTH.first);
  const element = svg(
    'g',
    { class: classes.filter(Boolean).join(' ') },
    svg('title', {}, `${name}\n${detail}`),
    svg('rect', { x, y, width, height: BOX_HEIGHT, rx: 6 }),
    svg('text', { x: x + 12, y: y + 18 }, first),
    svg('text', { x: x + 12, y: y + 35, class: 'second' }, shorten(detail, room / CHARACTER_WIDTH.second)),
    svg('text', { x: x + width - 10, y: y + 18, class: 'flag' }, flag),
  );
  return { element, left: x, right: x + width, middle: y + BOX_HEIGHT / 2 };
}

function edge(from, to) {
  const bend = (from.right + to.left) / 2;
  const d = `M${from.right} ${from.middle}C${bend} ${from.middle} ${bend} ${to.middle} ${to.left} ${to.middle}`;
  return { from, to, element: svg('path', { d }) };
}

const isUnder = (finding, field) => field !== undefined && `${finding.field}.`.startsWith(`${field}.`);
const toneOf = (findings) => ['error', 'warning'].find((tone) => findings.some(({ result }) => result === tone));

/** At most `limit` backends are drawn. Those that a listener reaches come first. */
export function diagram({ loadBalancers, backends, backendKind }, findings, limit) {
  const listeners = loadBalancers.flatMap((loadBalancer) => loadBalancer.listeners);
  const matched = new Set(listeners.flatMap(({ members }) => members));
  const shown = [...new Set([...matched, ...backends.keys()])].slice(0, limit);
  const rows = Math.max(listeners.length, shown.length);
  const yOf = (row, of) => TOP + (row + (rows - of) / 2) * ROW_HEIGHT;

  const backendBoxes = new Map(
    shown.map((index, row) => {
      const classes = ['backend', !matched.has(index) && 'idle'];
      const flag = matched.has(index) ? '' : 'no listener';
      return [index, box(COLUMNS.backend, yOf(row, shown.length), { ...backends[index], flag, classes })];
    }),
  );
  const boxes = [...backendBoxes.values()];
  const edges = [];
  let row = 0;
  for (const loadBalancer of loadBalancers) {
    const own = findings.filter(
      (finding) => isUnder(finding, loadBalancer.field) && !listeners.some(({ field }) => isUnder(finding, field)),
    );
    const y = yOf(row + (loadBalancer.listeners.length - 1) / 2, listeners.length);
    const source = box(COLUMNS.loadBalancer, y, {
      name: loadBalancer.name,
      detail: phrase(
        loadBalancer.public ? 'public' : 'private',
        loadBalancer.existing && 'existing',
        loadBalancer.state,
      ),
      flag: toneOf(own),
      classes: ['load-balancer', toneOf(own)],
    });
    boxes.push(source);
    for (const { port, api, hostname, selects, field, members, cloud } of loadBalancer.listeners) {
      const name = hostname ?? (api ? `${port} · API` : port);
      const tone = toneOf(findings.filter((finding) => isUnder(finding, field)));
      const count = backends.length > 0 && `${members.length} of ${backends.length}`;
      const flag = cloud?.stray ? 'stray' : phrase(tone, count);
      const content = {
        name,
        detail: hostname ? `SNI route to ${selects}` : selects,
        flag,
        classes: ['listener', cloud?.stray ? 'warning' : tone],
      };
      const listener = box(COLUMNS.listener, yOf(row++, listeners.length), content);
      boxes.push(listener);
      edges.push(edge(source, listener));
      for (const index of members) if (backendBoxes.has(index)) edges.push(edge(listener, backendBoxes.get(index)));
    }
  }

  const label = listeners
    .map(({ port, hostname = port, members }) => `${hostname} reaches ${members.length} of the ${backendKind}`)
    .join('; ');
  const root = svg('svg', { viewBox: `0 0 ${WIDTH} ${TOP + rows * ROW_HEIGHT - 8}`, role: 'img', 'aria-label': label });
  const backendTitle = backendKind === 'nodes' ? 'Nodes' : 'Machines';
  for (const { x, title = backendTitle } of Object.values(COLUMNS))
    root.append(svg('text', { x, y: 14, class: 'column' }, title));
  if (backends.length === 0) {
    root.append(svg('text', { x: COLUMNS.backend.x, y: yOf(0, 1) + 26, class: 'second' }, 'None found'));
  }
  for (const { element } of [...edges, ...boxes]) root.append(element);
  traceOnHover(root, boxes, edges);
  return root;
}

/** Pointing at a box fades all but the paths through it. */
function traceOnHover(root, boxes, edges) {
  const follow = (start, near, far) =>
    edges.filter((it) => it[near] === start).flatMap((it) => [it, it[far], ...follow(it[far], near, far)]);
  for (const start of boxes) {
    const trace = (on) => {
      root.classList.toggle('tracing', on);
      for (const { element } of [start, ...follow(start, 'from', 'to'), ...follow(start, 'to', 'from')]) {
        element.classList.toggle('traced', on);
      }
    };
    start.element.addEventListener('pointerenter', () => trace(true));
    start.element.addEventListener('pointerleave', () => trace(false));
  }
}
