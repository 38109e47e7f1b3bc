import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import aws from './tables/aws.js';
import hypershift from './tables/hypershift.js';
import ibmClusters from './tables/ibm-clusters.js';
import ibmListeners from './tables/ibm-listeners.js';
import machines from './tables/machines.js';
import services from './tables/services.js';

const FOLDER = new URL('../cases/', import.meta.url);
const files = readdirSync(FOLDER).filter((name) => name.endsWith('.yaml'));

/** As JSON, so without undefined values and shared parts. */
export const CASE_SETS = JSON.parse(
  JSON.stringify({
    ...Object.fromEntries(files.map((name) => [name, load(readFileSync(new URL(name, FOLDER), 'utf8'))])),
    ...{ ibmListeners, ibmClusters, machines, hypershift, services, aws },
  }),
);
export const ALL_CASES = Object.values(CASE_SETS).flat();
