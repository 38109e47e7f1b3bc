import { aws, flat, infraMachine, lb, machine, MANAGE, node, ourService, OWN, POWERVS_ID } from '../objects.js';
import { hosted, service, withMetadata, withStatus } from '../objects.js';
import { deny, passes, warn } from './row.js';

const FIELD = 'spec.providerID';
const MISSING = 'node-provider-id-missing';
const MISMATCH = 'provider-id-mismatch';
const EC2_ID = 'aws:///eu-west-1a/i-07b3e9d14c6a2f850';
const OTHER_INSTANCE = 'aws:///eu-west-1a/i-0aaaaaaaaaaaaaaaa';
const DNS_NAME = 'ip-10-0-1-5.eu-west-1.compute.internal';
const ADDRESSES = { addresses: [{ type: 'InternalDNS', address: DNS_NAME }] };

const ec2 = machine('AWSMachine', EC2_ID);
const beside = (object, ...given) => ({ audit: true, given, object });
const named = (name, providerId) => node(providerId, { name });

const nodes = [
  warn(MISSING, FIELD, 'by name', beside(machine('IBMPowerVSMachine', POWERVS_ID), node())),
  warn(MISSING, FIELD, "by the Machine's own name", beside(withMetadata(ec2, { name: 'a' }), named('a'))),
  warn(MISSING, FIELD, 'by instance id', beside(ec2, named('i-07b3e9d14c6a2f850.eu-west-1.compute.internal'))),
  warn(MISSING, FIELD, 'by DNS name', beside(withStatus(ec2, ADDRESSES), named(DNS_NAME))),
  warn(
    MISSING,
    FIELD,
    "by the AWSMachine's DNS name",
    beside(ec2, withStatus(infraMachine('AWSMachine'), ADDRESSES), named('ip-10-0-1-5')),
  ),
  warn(MISSING, FIELD, "by the Node's DNS name", beside(withStatus(ec2, ADDRESSES), withStatus(named('a'), ADDRESSES))),
  passes(MISSING, 'an unrelated Node', beside(ec2, named('other'))),
  passes(MISSING, 'another Node has the very ID', beside(ec2, node(), named(DNS_NAME, EC2_ID))),
  deny(MISMATCH, FIELD, 'another zone', beside(ec2, named(DNS_NAME, EC2_ID.replace('1a', '1b')))),
  deny(MISMATCH, FIELD, 'no zone', beside(ec2, named(DNS_NAME, EC2_ID.replace('eu-west-1a', '')))),
  deny(
    MISMATCH,
    FIELD,
    'another PowerVS zone',
    beside(machine('IBMPowerVSMachine', POWERVS_ID), named('a', POWERVS_ID.replace('dal10', 'dal12'))),
  ),
  warn(
    MISMATCH,
    FIELD,
    'only the DNS name is shared',
    beside(withStatus(ec2, ADDRESSES), named(DNS_NAME, OTHER_INSTANCE)),
  ),
  passes(
    MISMATCH,
    "that Node is another Machine's",
    beside(withStatus(ec2, ADDRESSES), named(DNS_NAME, OTHER_INSTANCE), machine('AWSMachine', OTHER_INSTANCE, 'b')),
  ),
  passes(
    MISMATCH,
    'a Machine with a nodeRef',
    beside(withStatus(ec2, { ...ADDRESSES, nodeRef: { name: 'gone' } }), named(DNS_NAME, OTHER_INSTANCE)),
  ),
];

const REMOVED = 'owned-source-removed';
const removed = (object) => ({ audit: true, object, settings: { files: { removed: true } } });
const annotated = (object, annotations) => withMetadata(object, { annotations });
const failedPatches = [{ field: 'spec.patches[0]', message: 'The patch fails' }];

const files = [
  warn(REMOVED, 'metadata.name', 'a Service of our class', removed(ourService({}))),
  warn(REMOVED, 'metadata.name', 'an owned AWSCluster', removed(aws({}, OWN))),
  warn(REMOVED, 'metadata.name', 'a managed HostedCluster', removed(hosted({}, MANAGE))),
  passes(REMOVED, "a Service of IBM's controller", removed(service({}))),
  passes(REMOVED, "the provider's load balancers", removed(flat([lb('api')], MANAGE))),
  passes(REMOVED, 'retained', removed(annotated(ourService({}), { 'lbwarden.dev/deletion-policy': 'retain' }))),
  passes(REMOVED, 'released', removed(annotated(ourService({}), { 'lbwarden.dev/released': 'true' }))),
  warn('class-patch-failed', 'spec.patches[0]', 'a failed patch', {
    ...beside(flat([lb('api')])),
    settings: { files: { failedPatches } },
  }),
  passes('class-patch-failed', 'no failed patch', beside(flat([lb('api')]))),
];

export default [...nodes, ...files];
