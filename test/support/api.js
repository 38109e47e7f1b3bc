import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request as send } from 'node:https';
import { text } from 'node:stream/consumers';

const CLUSTER_SCOPED =
  /^(Namespace|Node|CustomResourceDefinition|ClusterRole(Binding)?|\w+WebhookConfiguration|Cluster\w*Report)$/;

function collectionPath({ apiVersion, kind, metadata }) {
  const root = apiVersion.includes('/') ? 'apis' : 'api';
  const scope = CLUSTER_SCOPED.test(kind) ? '' : `/namespaces/${metadata?.namespace ?? 'default'}`;
  return `/${root}/${apiVersion}${scope}/${kind.toLowerCase().replace(/y$/, 'ie')}s`;
}

const objectPath = (object) => `${collectionPath(object)}/${object.metadata.name}`;

/**
 * Plain calls to the API server as its administrator, sharing no code with the product's client. An object names
 * itself by `apiVersion`, `kind` and `metadata`; its namespace defaults to `default`.
 */
export function connectApi({ url, caFile, token }) {
  const agent = new Agent({ keepAlive: true, ca: readFileSync(caFile) });

  /** Resolves to `{status, body, warnings}` whatever the status. */
  async function request(method, path, body, headers = {}) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const payload = body === undefined ? '' : JSON.stringify(body);
    const call = send(url + path, {
      method,
      agent,
      headers: {
        authorization: `Bearer ${token}`,
        'content-type': type,
        'content-length': Buffer.byteLength(payload),
        ...headers,
      },
    });
    const [reply] = await once(call.end(payload), 'response');
    const content = await text(reply);
    const isJson = reply.headers['content-type']?.includes('json');
    return {
      status: reply.statusCode,
      body: isJson ? JSON.parse(content) : content,
      warnings: reply.headersDistinct.warning ?? [],
    };
  }

  function bodyOf({ status, body }) {
    if (status >= 400) throw Object.assign(new Error(body.message ?? body), { status });
    return body;
  }
  const unlessMissing = (reply) => (reply.status === 404 ? undefined : bodyOf(reply));
  const patchStatus = async (object, status) =>
    bodyOf(await request('PATCH', `${objectPath(object)}/status`, { status }));

  /** Also writes `status`, if the object has one. */
  async function create(object) {
    const created = bodyOf(await request('POST', collectionPath(object), object));
    return object.status ? patchStatus(created, object.status) : created;
  }

  return {
    request,
    collectionPath,
    objectPath,
    create,
    patchStatus,
    createNamespace: (name, labels) => create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } }),
    get: async (object) => unlessMissing(await request('GET', objectPath(object))),
    list: async (object) => bodyOf(await request('GET', collectionPath(object))).items,
    patch: async (object, mergePatch) => bodyOf(await request('PATCH', objectPath(object), mergePatch)),
    delete: async (object) => unlessMissing(await request('DELETE', objectPath(object))),
    close: () => agent.destroy(),
  };
}
