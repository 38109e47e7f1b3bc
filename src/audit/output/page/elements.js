/* global document, window */
// The page's building blocks. Users' text enters the page as text nodes only.

/** Printing lays out every row at once, which a browser cannot do for a whole fleet. The heading says what is left out. */
const MAX_PRINTED_ROWS = 2000;

export const number = (value) => value.toLocaleString('en');
export const phrase = (...parts) => parts.filter(Boolean).join(' · ');

export function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const badge = (tone, text) => html('span', { className: `badge ${tone}` }, text);
export const soft = (text) => html('span', { className: 'soft' }, text);
export const cell = (...children) => html('td', {}, ...children);

/** On a narrow screen, the label takes the place of the column's heading. */
export function labelledCell(label, ...children) {
  const element = cell(...children);
  element.dataset.label = label;
  return element;
}

/** The catalogue marks code with backticks. */
export const withCode = (text) => text.split('`').map((part, index) => (index % 2 ? html('code', {}, part) : part));

/** Makes a section show one page of a list. Returns a function that shows the items that match the filters. */
export function pagedSection(id, all, render, { pageSize = 20, printSize = MAX_PRINTED_ROWS, whenEmpty = '' } = {}) {
  const section = document.getElementById(id);
  const empty = html('p', { className: 'empty card' }, all.length > 0 ? 'Nothing matches the filters.' : whenEmpty);
  const nav = html('nav', { ariaLabel: `Pages of ${id}` });
  const rows = section.querySelector('.rows');
  section.append(empty, nav);
  let [items, start] = [all, 0];
  function draw(from = start, size = pageSize) {
    const page = items.slice(from, from + size);
    const range = page.length < items.length ? `${number(from + 1)}–${number(from + page.length)} of ` : '';
    const filtered = items.length < all.length ? ` that match, out of ${number(all.length)}` : '';
    section.querySelector('small').textContent = `${range}${number(items.length)}${filtered}`;
    rows.replaceChildren(...page.map(render));
    empty.hidden = page.length > 0;
    (rows.closest('.card') ?? rows).hidden = page.length === 0;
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
    nav.replaceChildren(...buttons);
  }
  window.addEventListener('beforeprint', () => draw(0, printSize));
  window.addEventListener('afterprint', () => draw());
  return (matching) => {
    [items, start] = [matching, 0];
    draw();
  };
}
