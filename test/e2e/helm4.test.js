import t from 'tap';
import { releaseLifecycle } from './release-lifecycle.js';

t.test('Helm 4 installs, upgrades and uninstalls without a failed apply', (t) => releaseLifecycle(t, 'helm4'));
