// A HyperShift control plane under the Route strategy, and the Services that HyperShift makes for it.
import { MANAGE } from '../../agent/support/objects.js';
import { PUBLISHED } from './objects.js';

export const routesUnder = (domain) =>
  Object.keys(PUBLISHED).map((service) => ({
    service,
    servicePublishingStrategy: { type: 'Route', route: { hostname: `${service.toLowerCase()}.${domain}` } },
  }));

export const hostedControlPlane = (namespace, name) => ({
  apiVersion: 'hypershift.openshift.io/v1beta1',
  kind: 'HostedControlPlane',
  metadata: { namespace, name, annotations: MANAGE },
  spec: {
    platform: { type: 'IBMCloud' },
    networking: { apiServer: { advertiseAddress: '172.20.0.1', port: 2040 } },
    releaseImage: 'registry.example.com/ocp-release:4.21.5-x86_64',
    services: routesUnder(`${name}.example.com`),
  },
});

export const publishedServices = (namespace, type) =>
  Object.values(PUBLISHED).map((name) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name },
    spec: { type, selector: { app: name }, ports: [{ port: 6443, targetPort: 6443 }] },
  }));
