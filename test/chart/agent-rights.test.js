import { loadAll } from 'js-yaml';
import t from 'tap';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { helm, render } from './render.js';

t.setTimeout(TEST_TIMEOUT_MS);
const writingIn = (writeNamespaces) => ({ installation: 'a', agent: { writeNamespaces } });
const resourcesOf = (rules) =>
  rules.flatMap(({ apiGroups, resources }) => resources.map((resource) => `${apiGroups.join()}/${resource}`));

t.test("a list of namespaces confines every write but the agent's own reporting", async (t) => {
  const chart = await render(writingIn(['a', 'b']));
  const isWrite = (verb) => !['get', 'list', 'watch'].includes(verb);
  const writable = chart.named('ClusterRole', 'lbwarden-agent').rules.filter(({ verbs }) => verbs.some(isWrite));
  const policy = chart.named('ValidatingAdmissionPolicy', 'lbwarden-agent');
  const confined = resourcesOf(policy.spec.matchConstraints.resourceRules);
  t.strictSame(
    resourcesOf(writable).filter((resource) => !confined.includes(resource)),
    [
      'lbwarden.dev/loadbalancersyncs',
      'lbwarden.dev/loadbalancersyncs/status',
      '/events',
      'openreports.io/reports',
      'openreports.io/clusterreports',
      'wgpolicyk8s.io/policyreports',
      'wgpolicyk8s.io/clusterpolicyreports',
    ],
  );
});

t.test('the policy is rendered for a list, in either form, where Kubernetes serves the kind', async (t) => {
  const LIST = ['request.namespace in ["a","123"]'];
  for (const [writeNamespaces, kubeVersion, expected] of [
    [['a', '123'], 'v1.30.0', LIST],
    ['a,123', 'v1.31.4+IKS', LIST],
    [['a', '123'], 'v1.30.2-eks-1552ad0', LIST],
    [['a', '123'], 'v1.29.9', []],
    [['a', '*'], 'v1.34.0', []],
    ['*', 'v1.34.0', []],
    [[], 'v1.34.0', []],
  ]) {
    const text = await helm(
      'helm3',
      ['template', 'lbwarden', `--kube-version=${kubeVersion}`],
      writingIn(writeNamespaces),
    );
    const policies = loadAll(text).filter((object) => object?.kind === 'ValidatingAdmissionPolicy');
    const expressions = policies.map(({ spec }) => spec.validations[0].expression);
    t.strictSame(expressions, expected, `${JSON.stringify(writeNamespaces)} on ${kubeVersion}`);
  }
});
