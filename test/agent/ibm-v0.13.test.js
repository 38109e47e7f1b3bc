import t from 'tap';
import { crdSetSuite } from './support/crd-set-suite.js';

await crdSetSuite(t, 'ibm-v0.13');
