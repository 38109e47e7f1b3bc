// Describes the libraries whose code is in the bundle: a CycloneDX SBOM, and their licence notices.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LICENCE_FILE = /^(licen[cs]e|copying|notice)\b/i;
const LICENCE_SECTION = /^#* *licen[cs]e\s*$[^]*copyright[^]*/im;
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** The libraries that esbuild's `metafile` shows in the output, each version once. Tree-shaken ones are left out. */
export function bundledLibraries({ outputs }) {
  const files = Object.values(outputs).flatMap(({ inputs }) =>
    Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0),
  );
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const libraries = new Map([...folders].map(readLibrary).map((library) => [purlOf(library), library]));
  return [...libraries.keys()].sort().map((purl) => libraries.get(purl));
}

function readLibrary(folder) {
  const { name, version, author, license, licenses } = readJson(join(folder, 'package.json'));
  // Old packages give a licence as an object, or a list of them.
  const licence = [license ?? licenses ?? []].flat().map((entry) => entry.type ?? entry);
  if (licence.length === 0) throw new Error(`${name} ${version} states no licence, so it cannot be bundled`);
  return { name, version, author: author?.name ?? author, licence: licence.join(' OR '), texts: licenceTexts(folder) };
}

/** The licence and notice files. A package without them may end its README with the licence. */
function licenceTexts(folder) {
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const read = (pattern) =>
    files
      .map(({ name }) => name)
      .filter((name) => pattern.test(name))
      .sort()
      .map((name) => readFileSync(join(folder, name), 'utf8').trim());
  const texts = read(LICENCE_FILE);
  return texts.length > 0 ? texts : read(/^readme/i).flatMap((text) => LICENCE_SECTION.exec(text) ?? []);
}

const purlOf = ({ name, version }) => `pkg:npm/${name.replace('@', '%40')}@${encodeURIComponent(version)}`;

function component(type, { name, version, licence }, purl = purlOf({ name, version })) {
  return { type, 'bom-ref': purl, name, version, purl, licenses: [{ expression: licence }] };
}

/** Has no timestamp or serial number, so that one commit always builds the same bytes. */
export function sbom(libraries, { nodeVersion } = {}) {
  const { name, version, license } = readJson('package.json');
  const product = component('application', { name, version, licence: license });
  const components = libraries.map((library) => component('library', library));
  if (nodeVersion) {
    const node = { name: 'node', version: nodeVersion, licence: 'MIT' };
    components.push(component('platform', node, `pkg:generic/node@${nodeVersion}`));
  }
  const dependencies = [{ ref: product.purl, dependsOn: components.map(({ purl }) => purl) }];
  const header = { bomFormat: 'CycloneDX', specVersion: '1.6', version: 1 };
  return `${JSON.stringify({ ...header, metadata: { component: product }, components, dependencies }, null, 2)}\n`;
}

export function licenceNotices(libraries) {
  const sections = libraries.map(({ name, version, author, licence, texts }) => {
    const stated = `The package has no licence file. Its package.json states ${licence}${author ? `, by ${author}` : ''}.`;
    const terms = licence === 'Apache-2.0' ? " The terms are in lbwarden's own LICENSE file." : '';
    return [`${name} ${version} (${licence})`, ...(texts.length > 0 ? texts : [stated + terms])].join('\n\n');
  });
  return `${['lbwarden includes code of the following libraries.', ...sections].join(`\n\n${'='.repeat(80)}\n`)}\n`;
}
