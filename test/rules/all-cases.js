import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import awsFixes from './fixes/aws.js';
import hypershiftFixes from './fixes/hypershift.js';
import ibmFixes from './fixes/ibm.js';
import serviceFixes from './fixes/services.js';
import aws from './tables/aws.js';
import hypershift from './tables/hypershift.js';
import ibmClusters from './tables/ibm-clusters.js';
import ibmListeners from './tables/ibm-listeners.js';
import machines from './tables/machines.js';
import repository from './tables/repository.js';
import { passes } from './tables/row.js';
import services from './tables/services.js';

const FOLDER = new URL('../cases/', import.meta.url);
const files = readdirSync(FOLDER).filter((name) => name.endsWith('.yaml'));

/** As JSON, so without undefined values and shared parts. */
export const FIXES = JSON.parse(JSON.stringify([...ibmFixes, ...hypershiftFixes, ...serviceFixes, ...awsFixes]));

export const CASE_SETS = JSON.parse(
  JSON.stringify({
    'must pass': FIXES.map(({ rule, fixed }) => passes(rule, `${rule}, fixed`, fixed)),
    ...Object.fromEntries(files.map((name) => [name, load(readFileSync(new URL(name, FOLDER), 'utf8'))])),
    ...{ ibmListeners, ibmClusters, machines, hypershift, services, aws, repository },
  }),
);
export const ALL_CASES = Object.values(CASE_SETS).flat();
