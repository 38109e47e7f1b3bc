// Sends a dry run of a broken Service through the API server, and passes once one of lbwarden's rules answers.
// That proves the registration, the network path and the certificate. Nothing is stored.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

// After a first install, the webhooks are switched on some seconds after the pods are ready.
const DEADLINE = Date.now() + 60_000;
const RULE_ID = /\[[a-z0-9]+(-[a-z0-9]+)+\]/;

const { KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT, SERVICE_ACCOUNT_DIR, TARGET_NAMESPACE } = process.env;
const name = 'lbwarden-helm-test';
// Two faults, in case the policy turns one rule off.
const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, annotations: { 'service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-tpye': 'private' } },
  spec: { type: 'LoadBalancer', ports: [{ port: 9, protocol: 'SCTP' }] },
};

async function dryRun() {
  const call = request({
    method: 'PATCH',
    host: KUBERNETES_SERVICE_HOST,
    port: KUBERNETES_SERVICE_PORT,
    path: `/api/v1/namespaces/${TARGET_NAMESPACE}/services/${name}?dryRun=All&fieldManager=${name}`,
    ca: readFileSync(`${SERVICE_ACCOUNT_DIR}/ca.crt`),
    headers: {
      authorization: `Bearer ${readFileSync(`${SERVICE_ACCOUNT_DIR}/token`, 'utf8')}`,
      'content-type': 'application/apply-patch+yaml',
    },
  });
  const [reply] = await once(call.end(JSON.stringify(service)), 'response');
  const { message } = JSON.parse(await text(reply));
  return message ?? reply.headers.warning ?? 'the Service was let in without a word';
}

let answer = await dryRun();
while (!RULE_ID.test(answer) && Date.now() < DEADLINE) {
  await sleep(1000);
  answer = await dryRun();
}
const validated = RULE_ID.test(answer);
console.log(`${validated ? 'lbwarden answered' : 'lbwarden did not answer'}: ${answer}`);
process.exitCode = validated ? 0 : 1;
