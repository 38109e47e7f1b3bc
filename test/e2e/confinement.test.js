import t from 'tap';
import { assertConfined } from '../../src/sandbox/pods/confinement.ts';

const SIMULATOR = 'http://127.0.0.1:4000';
const agent = ['agent', ...['iam', 'vpc', 'resource-manager'].map((name) => `--ibm-${name}-url=${SIMULATOR}`)];

t.test('a container may run with loopback addresses only', async (t) => {
  t.doesNotThrow(() => assertConfined(agent, { NO_PROXY: '.svc' }));
  t.doesNotThrow(() => assertConfined([...agent, '--aws'], { AWS_ENDPOINT_URL: 'http://localhost:5000' }));
  for (const [args, env, reason] of [
    [agent.slice(0, -1), {}, /no --ibm-resource-manager-url/],
    [[...agent, '--ibm-vpc-url=https://{region}.example.com/v1'], {}, /example\.com/],
    [[...agent, '--ibm-iam-url=http://127.0.0.1@example.com'], {}, /example\.com/],
    [[...agent, '--aws'], {}, /no AWS_ENDPOINT_URL/],
    [[...agent, '--aws'], { AWS_ENDPOINT_URL: 'https://example.com' }, /example\.com/],
    [agent, { https_proxy: 'example.com:3128' }, /https_proxy/],
  ]) {
    t.throws(() => assertConfined(args, env), reason);
  }
});
