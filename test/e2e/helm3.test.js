import t from 'tap';
import { releaseLifecycle } from './release-lifecycle.js';

await releaseLifecycle(t, 'helm3');
