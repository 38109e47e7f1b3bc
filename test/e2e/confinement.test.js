import t from 'tap';
import { assertConfined } from '../../src/sandbox/pods/confinement.ts';

const simulated = Object.fromEntries(
  ['IAM', 'VPC', 'RESOURCE_MANAGER'].map((name) => [`LBWARDEN_IBM_${name}_URL`, 'http://127.0.0.1:4000']),
);
const agent =
  (env, ...args) =>
  () =>
    assertConfined(['agent', ...args], { ...simulated, ...env });

t.test('a container may run with loopback addresses only', async (t) => {
  t.doesNotThrow(agent({ NO_PROXY: '.svc' }));
  t.doesNotThrow(agent({ LBWARDEN_AWS: 'true', AWS_ENDPOINT_URL: 'http://localhost:5000' }));
  t.throws(agent({ LBWARDEN_IBM_VPC_URL: '' }), /no LBWARDEN_IBM_VPC_URL/);
  t.throws(agent({ LBWARDEN_IBM_VPC_URL: 'https://{region}.example.com/v1' }), /example\.com/);
  t.throws(agent({}, '--ibm-iam-url=http://127.0.0.1@example.com'), /example\.com/);
  t.throws(agent({}, '--aws'), /no AWS_ENDPOINT_URL/);
  t.throws(agent({ LBWARDEN_AWS: 'true', AWS_ENDPOINT_URL: 'https://example.com' }), /example\.com/);
  t.throws(agent({ https_proxy: 'example.com:3128' }), /https_proxy/);
});
